"""The two papers' results, as experiments that `allelo reproduce` runs."""

from allelo.lab.experiments import drift, runtime, spurious

EXPERIMENTS = {
    experiment.name: experiment for module in (drift, runtime, spurious) for experiment in module.EXPERIMENTS
}
