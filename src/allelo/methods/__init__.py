"""Methods: frozen settings, and generators that yield work. None calls an objective or sees a label or a clock."""

from collections.abc import Callable

from allelo import checks
from allelo.methods.annealing.annealing import Annealing
from allelo.methods.boa import BOA
from allelo.methods.cga import CompactGA
from allelo.methods.default import Auto
from allelo.methods.ecga import ECGA
from allelo.methods.factors.factors import Factors
from allelo.methods.method import Method
from allelo.methods.mimic import MIMIC
from allelo.methods.mixed import Mixed
from allelo.methods.pareto import Pareto
from allelo.methods.pbil import PBIL
from allelo.methods.pyramid.pyramid import Pyramid
from allelo.methods.regression.regression import Regression
from allelo.methods.screening.screening import Screening
from allelo.methods.separable import Separable
from allelo.methods.sieve import Sieve
from allelo.methods.sig_cga import SignificanceGA
from allelo.methods.tree_eda import TreeEDA
from allelo.methods.umda import UMDA

BY_NAME: dict[str, Callable[[], Method]] = {
    "auto": Auto,
    "umda": UMDA,
    "pbil": PBIL,
    "cga": CompactGA,
    "sig-cga": SignificanceGA,
    "ecga": ECGA,
    "boa": BOA,
    "tree": TreeEDA,
    "mimic": MIMIC,
    "pyramid": Pyramid,
    "screening": Screening,
    "sieve": Sieve,
    "factors": Factors,
    "annealing": Annealing,
    "regression": Regression,
    "mixed": Mixed,
    "separable": Separable,
    "pareto": Pareto,
}


def resolve(method: str | Method) -> Method:
    if isinstance(method, Method):
        return method
    checks.one_of("method, if not a settings object such as UMDA(),", method, BY_NAME)
    return BY_NAME[method]()
