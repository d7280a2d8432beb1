"""Methods: frozen settings, and generators that yield work. None calls an objective or sees a label or a clock."""

from collections.abc import Callable

from allelo import checks
from allelo.methods.cga import CompactGA
from allelo.methods.ecga import ECGA
from allelo.methods.method import Method
from allelo.methods.pbil import PBIL, UMDA
from allelo.methods.pyramid import Pyramid

BY_NAME: dict[str, Callable[[], Method]] = {
    "auto": UMDA,
    "umda": UMDA,
    "pbil": PBIL,
    "cga": CompactGA,
    "ecga": ECGA,
    "pyramid": Pyramid,
}


def resolve(method: str | Method) -> Method:
    if isinstance(method, Method):
        return method
    checks.one_of("method, if not a settings object such as UMDA(),", method, BY_NAME)
    return BY_NAME[method]()
