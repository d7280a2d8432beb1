"""Find the best combination of choices for a black-box objective."""

# The names load on first use, so quick commands never wait for Numba.
lazy from allelo import lab as lab
lazy from allelo import optuna as optuna
lazy from allelo import plots, problems, theory
lazy from allelo import sklearn as sklearn
lazy from allelo.api import maximize, minimize, optimize
lazy from allelo.explain import Explanation
lazy from allelo.methods.annealing import Annealing
lazy from allelo.methods.boa import BOA
lazy from allelo.methods.cga import CompactGA
lazy from allelo.methods.ecga import ECGA
lazy from allelo.methods.eda import EDA
lazy from allelo.methods.factors import Factors
lazy from allelo.methods.method import Method
lazy from allelo.methods.mimic import MIMIC
lazy from allelo.methods.mixed import Mixed
lazy from allelo.methods.pareto import Pareto
lazy from allelo.methods.pbil import PBIL
lazy from allelo.methods.pyramid import Pyramid
lazy from allelo.methods.regression import Regression
lazy from allelo.methods.screening import Screening
lazy from allelo.methods.separable import Separable
lazy from allelo.methods.sieve import Sieve
lazy from allelo.methods.sig_cga import SignificanceGA
lazy from allelo.methods.tree_eda import TreeEDA
lazy from allelo.methods.umda import UMDA
lazy from allelo.optimizer.optimizer import Optimizer, Trial
lazy from allelo.optimizer.result import Result
lazy from allelo.optimizer.stored import load
lazy from allelo.ranking.goal import Limit
lazy from allelo.space import Count, Described, Integer, Ordered, Real, Space, Sum

# Without lab, optuna and sklearn, so that `import *` and `help` need no extra.
__all__ = [
    "BOA",
    "ECGA",
    "EDA",
    "MIMIC",
    "PBIL",
    "UMDA",
    "Annealing",
    "CompactGA",
    "Count",
    "Described",
    "Explanation",
    "Factors",
    "Integer",
    "Limit",
    "Method",
    "Mixed",
    "Optimizer",
    "Ordered",
    "Pareto",
    "Pyramid",
    "Real",
    "Regression",
    "Result",
    "Screening",
    "Separable",
    "Sieve",
    "SignificanceGA",
    "Space",
    "Sum",
    "TreeEDA",
    "Trial",
    "load",
    "maximize",
    "minimize",
    "optimize",
    "plots",
    "problems",
    "theory",
]


def __dir__() -> list[str]:
    return __all__  # `help(allelo)` loads each of these
