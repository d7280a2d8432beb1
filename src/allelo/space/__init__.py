"""What can be chosen, and the mapping between users' values and the codes that methods see."""

from allelo.space.choices import Ordered
from allelo.space.constraints import Count
from allelo.space.space import Point, Space, SpaceLike

__all__ = ["Count", "Ordered", "Point", "Space", "SpaceLike"]
