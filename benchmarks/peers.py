"""Solvers: each maximises f over codes below `sizes` until f raises Stop. Peers keep their default settings."""

import itertools
from functools import partial

import numpy as np

import allelo


class Stop(Exception):
    pass


def ours(f, sizes, budget, seed, **options):
    allelo.maximize(f, sizes, budget=budget, seed=seed, progress=False, **options)


def climbing(f, sizes, budget, seed, start=None):
    """First improvement in random order, restarted at each local optimum."""
    rng = np.random.default_rng(seed)
    changes = [(i, value) for i, size in enumerate(sizes) for value in range(size)]
    for restart in itertools.count():
        x = rng.integers(sizes) if restart or start is None else np.array(start)
        height, last = f(x), -np.inf
        while height > last:
            last = height
            for i, value in rng.permutation(changes):
                y = x.copy()
                y[i] = value
                if value != x[i] and (new := f(y)) > height:
                    x, height = y, new


def tpe(f, sizes, budget, seed, start=None, sampler=None):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=sampler or optuna.samplers.TPESampler(seed=seed))
    if start is not None:
        study.enqueue_trial({f"x{i}": int(code) for i, code in enumerate(start)})

    def objective(trial):
        return f(np.array([trial.suggest_categorical(f"x{i}", range(size)) for i, size in enumerate(sizes)]))

    study.optimize(objective, budget)


def catcma(f, sizes, budget, seed):
    import cmaes

    search = cmaes.CatCMAwM(x_space=[[0, 1]], c_space=sizes, seed=seed)  # it needs a numeric variable too
    while True:
        generation = [search.ask() for _ in range(search.population_size)]
        search.tell([(each, -f(each.c.argmax(axis=1))) for each in generation])


def lengler(f, sizes, budget, seed):
    import nevergrad

    np.random.seed(seed)
    space = nevergrad.p.TransitionChoice(range(max(sizes)), repetitions=len(sizes), ordered=False)
    nevergrad.optimizers.DiscreteLenglerOnePlusOne(space, budget).minimize(lambda x: -f(np.array(x)))


def gomea(f, sizes, budget, seed):
    import gomea

    class Fitness(gomea.fitness.BBOFitnessFunctionDiscrete):
        def objective_function(self, index, variables):
            try:
                return f(np.array(variables, np.int64))
            except Stop:  # it cannot cross the C++ layer, so report the value that ends the run
                return 1e200

    fitness = Fitness(len(sizes), value_to_reach=1e199, alphabet_size=max(sizes))
    tree = gomea.linkage.LinkageTree("NMI", True)  # it must outlive the constructor, which keeps only a pointer
    gomea.DiscreteGOMEA(fitness=fitness, linkage_model=tree, random_seed=seed + 1).run()


SOLVERS = {
    "allelo": ours,
    "allelo pyramid": partial(ours, method="pyramid"),
    "GOMEA": gomea,
    "hill climbing": climbing,
    "CatCMA": catcma,
    "Nevergrad": lengler,
    "Optuna TPE": tpe,
}
