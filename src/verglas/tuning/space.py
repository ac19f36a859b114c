"""The settings of an RBF machine, and the box in which a search looks for them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from math import floor, inf

from verglas.errors import VerglasError


@dataclass(frozen=True, order=True)
class Setting:
    """The penalty C, the γ of the kernel exp(-γ·distance²) and, for regression, the tube's half-width ε."""

    c: float
    gamma: float
    epsilon: float = 0.1

    def __post_init__(self) -> None:
        if not (0 < self.c < inf and 0 < self.gamma < inf and 0 <= self.epsilon < inf):
            raise VerglasError(f"{self}: C and γ must be above zero, and ε must not be below it.")


@dataclass(frozen=True)
class Space:
    """The lowest and highest power of two of each setting. The defaults are the usual 11 × 10 grid's.

    Without ``log2_epsilon``, ε stays at 0.1.
    """

    log2_c: tuple[float, float] = (-5, 15)
    log2_gamma: tuple[float, float] = (-15, 3)
    log2_epsilon: tuple[float, float] | None = None

    @property
    def bounds(self) -> list[tuple[float, float]]:
        """The range of each setting that is searched, in ``Setting``'s order."""
        return [self.log2_c, self.log2_gamma, *([self.log2_epsilon] if self.log2_epsilon else [])]

    @property
    def grid(self) -> list[tuple[float, ...]]:
        """Every second power of two, in order of C."""
        axes = ([low + 2 * step for step in range(floor((high - low) / 2) + 1)] for low, high in self.bounds)
        return list(product(*axes))


def setting_at(powers: Iterable[float]) -> Setting:
    """The setting at a point of a ``Space``."""
    return Setting(*(2.0 ** float(power) for power in powers))
