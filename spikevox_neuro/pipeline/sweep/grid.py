"""A sweep's grid: the models, the ways to build and place them, and their input."""

import math
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from spikevox_neuro.defaults import HARDWARE, MODEL, Coding, InputType, PlacementMethod
from spikevox_neuro.files import read_settings
from spikevox_neuro.models import hub
from spikevox_neuro.models.loading import bundled_models
from spikevox_neuro.profiles.loader import bundled_hardware

MAX_POINTS = 10_000

_AXIS = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])
_ANY_CASE = BeforeValidator(lambda given: given.lower() if isinstance(given, str) else given)
_SOME = Field(min_length=1)

_Coding = Annotated[Coding, _ANY_CASE]
_Placement = Annotated[PlacementMethod, _ANY_CASE]


class Grid(BaseModel):
    """Each of the first five is a list, or one value. The rest are as on the command line."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    models: Annotated[tuple[str, ...], _SOME, _AXIS] = (MODEL,)
    weight_bits: Annotated[tuple[Annotated[int, Field(ge=2, le=8)], ...], _SOME, _AXIS] = (8,)
    coding: Annotated[tuple[_Coding, ...], _SOME, _AXIS] = ("graded",)
    placement: Annotated[tuple[_Placement, ...], _SOME, _AXIS] = ("order",)
    hardware: Annotated[tuple[str, ...], _SOME, _AXIS] = (HARDWARE,)
    text: Path | None = None
    ids: Path | None = None
    inputs: Path | None = None
    sequence_length: int | None = Field(default=None, ge=1)
    dt: float | None = Field(default=None, gt=0)
    input_type: InputType | None = None

    @model_validator(mode="after")
    def _bounded(self) -> Grid:
        axes = self.models, self.weight_bits, self.coding, self.placement, self.hardware
        if (points := math.prod(map(len, axes))) > MAX_POINTS:
            raise ValueError(f"the grid has {points:,} points; the limit is {MAX_POINTS:,}")
        return self


def load_grid(path: Path | str) -> Grid:
    """The grid of a TOML file, whose paths start from its own folder."""
    grid, folder = read_settings(Path(path), Grid), Path(path).parent

    def model(name: str) -> str:
        elsewhere = hub.is_hub_name(name) and not (folder / name).exists()
        return name if name in bundled_models() or elsewhere else str(folder / name)

    found: dict[str, Any] = {
        "models": tuple(map(model, grid.models)),
        "hardware": tuple(
            name if name.lower() in bundled_hardware() else str(folder / name)
            for name in grid.hardware
        ),
    }
    found |= {name: folder / value for name, value in grid if isinstance(value, Path)}
    return grid.model_copy(update=found)
