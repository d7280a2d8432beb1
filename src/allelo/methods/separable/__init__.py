"""Sequential separable programming, for one objective under limits."""

from allelo.methods.separable.separable import Separable

__all__ = ["Separable"]
