"""An `Optimizer` that follows an Optuna study. It learns from the stored trials, whoever sampled them."""

import math
from collections import defaultdict, deque
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from allelo.methods.method import Method
from allelo.optimizer.optimizer import Optimizer, Trial
from allelo.optuna import parameters
from allelo.optuna.parameters import Distributions
from allelo.ranking.goal import Limit
from allelo.space import Space

MOST_SKIPPED = 200  # proposals in a row that differ from a finished trial only where it had no parameter
SETTLED = 3  # trials in a row with one range, after which a parameter keeps no wider one

type Values = dict[str, Any]


class Mirror:
    """A study shows its parameters, conditions and constraints bit by bit. Any that is new rebuilds the optimizer."""

    def __init__(self, study: Study, method: Method) -> None:
        self.method = method
        self._identity = _identity(study)
        self._ranges: dict[str, deque[BaseDistribution]] = defaultdict(lambda: deque(maxlen=SETTLED))
        self.directions = {f"objective {k}": direction for k, direction in enumerate(study.directions)}
        self.distributions: Distributions = {}
        self._constraints: set[str] = set()
        self._has_others = False  # parameters that the method cannot take
        self._finished: dict[int, FrozenTrial] = {}
        self._settled = 0  # all trials before this one are among the finished
        self._when: dict[str, dict[str, list[int]]] = {}
        self._shapes: set[frozenset[str]] = set()  # the sets of parameters that complete trials have had
        self._optimizer: Optimizer | None = None
        self._asked: dict[int, Trial] = {}
        self._partial: dict[tuple[str, ...], dict[tuple[Any, ...], Any]] = {}  # outcomes of trials that lack parameters

    def is_of(self, study: Study) -> bool:
        return self._identity == _identity(study)

    def follow(self, study: Study) -> None:
        while self._settled in self._finished:
            self._settled += 1
        for trial in study.get_trials(deepcopy=False)[self._settled :]:
            if trial.state.is_finished() and trial.number not in self._finished:
                self._finished[trial.number] = trial
                self._include(trial.distributions)
                self._narrow(trial.distributions)
                if trial.state == TrialState.COMPLETE and self._brings_news(trial):
                    self._optimizer = None
                if self._optimizer:
                    self._tell(self._optimizer, trial)

    def ask(self, study: Study, number: int, distributions: Distributions, seed: int) -> Values:
        self._include({name: each for name, each in distributions.items() if name not in self.distributions})
        if not self.distributions:
            return {}
        optimizer = self._optimizer = self._optimizer or self._rebuilt(seed)
        for running in study.get_trials(deepcopy=False, states=[TrialState.RUNNING]):  # in other processes
            if running.number not in (number, *self._asked) and (x := self._values(running)):
                self._asked[running.number] = optimizer.reserve(self._completed(x))
        for _ in range(MOST_SKIPPED):
            if not (trials := optimizer.ask()):
                break
            x = trials[0].x
            known = [each[key] for names, each in self._partial.items() if (key := tuple(map(x.get, names))) in each]
            if not known:
                self._asked[number] = trials[0]
                return {name: parameters.to_optuna(self.distributions[name], value) for name, value in x.items()}
            optimizer.tell(trials[0], known[0])
        return {}

    def _include(self, distributions: Distributions) -> None:
        for name, distribution in distributions.items():
            old = self.distributions.get(name)
            if old == distribution or distribution.single() or (new := parameters.merged(old, distribution)) == old:
                continue
            if self.method.takes_reals or not parameters.is_continuous(new):
                self.distributions[name] = new
                self._optimizer = None
            elif not self._has_others:
                self._has_others = True
                self._optimizer = None

    def _narrow(self, distributions: Distributions) -> None:
        for name in distributions.keys() & self.distributions.keys():
            recent = self._ranges[name]
            recent.append(distributions[name])
            if (
                recent[-1] != self.distributions[name]
                and recent.count(recent[-1]) == SETTLED
                and not recent[-1].single()
            ):
                self.distributions[name] = recent[-1]
                self._optimizer = None

    def _brings_news(self, trial: FrozenTrial) -> bool:
        """A new constraint, a new set of parameters, or a set that the conditions did not foresee."""
        x, before = self._values(trial), len(self._constraints) + len(self._shapes)
        self._constraints |= _constraints(trial).keys()
        self._shapes.add(frozenset(x))
        is_foreseen = all(
            (child in x) == all(x.get(parent) in allowed for parent, allowed in needs.items())
            for child, needs in self._when.items()
        )
        return not is_foreseen or len(self._constraints) + len(self._shapes) > before

    def _rebuilt(self, seed: int) -> Optimizer:
        self._when = self._conditions()
        self._space = Space(
            {name: parameters.variable(each) for name, each in self.distributions.items()}, when=self._when
        )
        self._rng = np.random.default_rng(seed)
        self._asked, self._partial = {}, {}
        optimizer = Optimizer(
            self._space,
            minimize=[name for name, direction in self.directions.items() if direction == StudyDirection.MINIMIZE],
            maximize=[name for name, direction in self.directions.items() if direction == StudyDirection.MAXIMIZE],
            limits=[Limit(name, at_most=0) for name in sorted(self._constraints)],
            method=self.method,
            seed=seed,
            noisy=self._has_others or None,  # the fallback's parameters change from trial to trial
        )
        for trial in self._finished.values():
            self._tell(optimizer, trial)
        return optimizer

    def _conditions(self) -> dict[str, dict[str, list[int]]]:
        """For a parameter that some trials lack, an earlier choice whose value has always told whether it is there."""
        points = [self._values(trial) for trial in self._finished.values() if trial.state == TrialState.COMPLETE]
        when: dict[str, dict[str, list[int]]] = {}
        choices: dict[str, int] = {}
        for name, distribution in self.distributions.items():
            is_optional = any(name in x for x in points) and not all(name in x for x in points)
            for parent, size in reversed(choices.items()) if is_optional else ():
                seen = defaultdict(set)
                for x in points:
                    seen[name in x].add(x.get(parent))
                if None not in seen[True] and not seen[True] & seen[False]:
                    when[name] = {parent: [code for code in range(size) if code not in seen[False]]}
                    break
            if isinstance(distribution, CategoricalDistribution):
                choices[name] = len(distribution.choices)
        return when

    def _tell(self, optimizer: Optimizer, trial: FrozenTrial) -> None:
        x, outcomes = self._values(trial), self._outcomes(trial)
        asked = self._asked.pop(trial.number, None)
        if any(parameters.is_outside(self.distributions[name], trial.params[name]) for name in x):
            return
        if asked and x.items() <= asked.x.items():
            optimizer.tell(asked, outcomes)
            point = asked.x
        elif x:
            point = self._completed(x)
            optimizer.add(point, outcomes)
        else:
            return
        if len(x) < len(point) and x and trial.state == TrialState.COMPLETE and not self._has_others:
            self._partial.setdefault(tuple(x), {})[tuple(x.values())] = outcomes

    def _completed(self, x: Values) -> Values:
        """With random values for the parameters that a trial never reached."""
        space = self._space
        filler = space.decode(space.sample(self._rng, 1)[0], np.ones(len(space), bool))
        return dict(space.decode(space.encode(filler | x)))

    def _values(self, trial: FrozenTrial) -> Values:
        known = self.distributions
        return {
            name: parameters.from_optuna(known[name], param) for name, param in trial.params.items() if name in known
        }

    def _outcomes(self, trial: FrozenTrial) -> dict[str, float] | float:
        """Failed and pruned trials count as failures. A constraint that a trial did not set is met."""
        if trial.state != TrialState.COMPLETE:
            return math.nan
        objectives = dict(zip(self.directions, trial.values, strict=True))
        return objectives | dict.fromkeys(self._constraints, 0.0) | _constraints(trial)


def _identity(study: Study) -> tuple[str, Any]:
    """Two storages may each have a study of one name."""
    trials = study.get_trials(deepcopy=False)
    return study.study_name, trials[0].datetime_start if trials else None


def _constraints(trial: FrozenTrial) -> dict[str, float]:
    """Before Optuna 5, they were a list that a sampler's `constraints_func` stored."""
    given = getattr(trial, "constraints", None) or dict(enumerate(trial.system_attrs.get("constraints") or ()))
    return {f"constraint {key}": value for key, value in given.items()}
