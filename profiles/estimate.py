"""Amounts at a profile's prices, which may be ranges or missing."""

from collections.abc import Iterable
from dataclasses import dataclass

from spikevox_neuro.profiles.hardware import Figure


@dataclass(frozen=True)
class Estimate:
    """A range, and whatever had no price. With anything unpriced there is no total."""

    low: float = 0
    high: float = 0
    unpriced: frozenset[str] = frozenset()

    def __add__(self, other: Estimate) -> Estimate:
        return Estimate(
            self.low + other.low, self.high + other.high, self.unpriced | other.unpriced
        )

    def __mul__(self, times: float) -> Estimate:
        return Estimate(self.low * times, self.high * times, self.unpriced)

    @property
    def value(self) -> float | None:
        """The upper end."""
        return None if self.unpriced else self.high

    @property
    def range(self) -> tuple[float, float] | None:
        return None if self.unpriced else (self.low, self.high)


def priced(amount: float, price: Figure | None, name: str) -> Estimate:
    if price is None:
        return Estimate(unpriced=frozenset([name] if amount else []))
    return Estimate(amount * price.at(upper=False), amount * price.at(upper=True))


def summed(parts: Iterable[Estimate]) -> Estimate:
    return sum(parts, Estimate())
