"""Where cores lie, and the way that a message takes between two of them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.profiles.hardware import Hardware

Ints = NDArray[np.int64]

HEADINGS = ("east", "west", "south", "north")

_USUAL_PER_ROUTER = 4


@dataclass(frozen=True)
class Mesh:
    """Chips of `width` × `height` routers, set side by side in a grid as square as can be.

    A slot is a place for one core. Slots fill a router, then a row of routers, then a chip. The
    host is joined to the router of slot 0. A message goes east or west, and then north or south.
    """

    per_router: int
    per_chip: int
    width: int
    height: int
    chips: int

    @classmethod
    def of(cls, hardware: Hardware, chips: int) -> Mesh:
        given = hardware.limits(["per_chip", "per_router", "routers_across"])
        per_chip, per_router = given.get("per_chip", 1), given.get("per_router", _USUAL_PER_ROUTER)
        routers = -(-per_chip // per_router)
        width = min(routers, given.get("routers_across", math.ceil(math.sqrt(routers))))
        return cls(per_router, per_chip, width, -(-routers // width), max(1, chips))

    @property
    def slots(self) -> int:
        return self.chips * self.per_chip

    @property
    def chips_across(self) -> int:
        return math.ceil(math.sqrt(self.chips))

    @property
    def chips_down(self) -> int:
        return -(-self.chips // self.chips_across)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns of routers over all the chips."""
        return self.chips_down * self.height, self.chips_across * self.width

    def routers(self, slots: Ints) -> tuple[Ints, Ints]:
        """The column and the row of each slot's router."""
        chip, router = slots // self.per_chip, slots % self.per_chip // self.per_router
        return (
            chip % self.chips_across * self.width + router % self.width,
            chip // self.chips_across * self.height + router // self.width,
        )

    def hops(self, sources: Ints, targets: Ints) -> tuple[Ints, Ints]:
        """For each pair of slots, the links crossed within chips and those between chips."""
        (x, y), (to_x, to_y) = self.routers(sources), self.routers(targets)
        between = np.abs(x // self.width - to_x // self.width)
        between += np.abs(y // self.height - to_y // self.height)
        return np.abs(x - to_x) + np.abs(y - to_y) - between, between

    def paths(self, sources: Ints, targets: Ints) -> tuple[Ints, Ints]:
        """Every link that is crossed, as the index of its pair of slots and its own number.

        A link's number counts through [row, column, heading] of the router that it leaves.
        """
        (x, y), (to_x, to_y) = self.routers(sources), self.routers(targets)
        columns = self.shape[1]
        pairs, links = [], []
        legs = (y * columns + x, to_x - x, 1, 0), (y * columns + to_x, to_y - y, columns, 2)
        for first, distance, stride, heading in legs:
            lengths = np.abs(distance)
            pair = np.repeat(np.arange(len(lengths)), lengths)
            done = np.arange(len(pair)) - (np.cumsum(lengths) - lengths)[pair]
            router = first[pair] + np.sign(distance)[pair] * done * stride
            pairs.append(pair)
            links.append(router * len(HEADINGS) + heading + (distance[pair] < 0))
        return np.concatenate(pairs), np.concatenate(links)

    def leaves_chip(self) -> NDArray[np.bool_]:
        """For each link by its number, whether it leads off its chip."""
        y, x = np.indices(self.shape)
        x, y = x % self.width, y % self.height
        return np.stack([x == self.width - 1, x == 0, y == self.height - 1, y == 0], -1).ravel()

    def describe(self, link: int) -> str:
        y, x, heading = np.unravel_index(link, (*self.shape, len(HEADINGS)))
        return f"the link {HEADINGS[heading]} from router ({x}, {y})"
