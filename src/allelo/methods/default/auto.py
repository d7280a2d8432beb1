"""The default method: one scheduler over the engines that apply to a run."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from allelo.methods.annealing.annealing import Annealing
from allelo.methods.default.clarity import Clarity
from allelo.methods.default.engines import StructureEngine, SurrogateEngine, without_noise
from allelo.methods.default.scheduler import Engine, Scheduler
from allelo.methods.default.settings import Settings
from allelo.methods.method import Context, Method
from allelo.methods.mixed import Mixed
from allelo.methods.mixed.scales import numeric_variables
from allelo.methods.pareto import Pareto
from allelo.methods.pyramid import Pyramid
from allelo.methods.regression import Regression
from allelo.methods.separable import Separable
from allelo.work.changes import tries_in_a_pass
from allelo.work.work import Job


@dataclass(frozen=True)
class Auto(Method):
    """Give each job to the engine whose next record is expected to cost the fewest evaluations.

    Args:
        settings: Those of the scheduler. They are there for experiments; a run needs none.
    """

    settings: Settings = field(default=Settings(), repr=False)

    generational = False
    takes_reals = True
    takes_several_objectives = True

    def jobs(self, context: Context) -> Iterator[Job]:
        engines = _engines(context, self.settings)
        wanted = [engine for name, engine in engines.items() if name not in self.settings.without]
        return Scheduler(context, wanted, self.settings).jobs()


def _engines(context: Context, settings: Settings) -> dict[str, Engine]:
    """Those that apply, by name."""
    if context.objectives > 1:
        return {
            "screening": SurrogateEngine(context, settings, settings.halving_budget_otherwise),
            "pareto": Engine(Pareto().jobs(context), start_cost=len(context.space)),
        }
    if context.space.discrete:
        engines = _discrete_engines(context, settings)
    else:
        engines = {
            "screening": SurrogateEngine(context, settings, settings.halving_budget_otherwise),
            "mixed": Engine(Mixed().jobs(context), start_cost=len(context.space)),
        }
    if context.limits:
        jobs = without_noise(context, Separable().jobs(context))
        engines["separable"] = Engine(jobs, start_cost=1, prior=lambda: settings.separable)
    return engines


def _discrete_engines(context: Context, settings: Settings) -> dict[str, Engine]:
    one_pass = max(int(tries_in_a_pass(context.sizes, context.ordered).sum()), 1)
    numeric_share = float(numeric_variables(context.space).mean())
    structure = StructureEngine(context, settings, one_pass)
    clarity = Clarity(context)

    def annealing_prior() -> float:
        return max(clarity(), settings.annealing_under_noise)

    def pyramid_prior() -> float:
        if context.noisy:
            return settings.pyramid_under_noise
        return settings.pyramid_for_wide_terms if structure.found_wide_terms else 1

    def regression_prior() -> float:
        return 1 - (1 - settings.regression_without_noise) * clarity()

    engines = {
        "screening": SurrogateEngine(context, settings, settings.halving_budget),
        "sieve": structure,
        "annealing": Engine(Annealing().jobs(context), one_pass / 2, annealing_prior),
        "pyramid": Engine(Pyramid().jobs(context), 2 * one_pass, pyramid_prior),
        "regression": Engine(Regression().jobs(context), context.changes, regression_prior),
    }
    if numeric_share:
        engines["mixed"] = Engine(Mixed().jobs(context), len(context.space), lambda: numeric_share)
    return engines
