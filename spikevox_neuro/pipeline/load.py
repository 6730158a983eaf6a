"""Opening any MODEL, imported networks included."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from spikevox_neuro.converters.lowering.real_inputs import (
    input_signal,
    rounding_matters,
    span_warning,
)
from spikevox_neuro.converters.network import FloatNetwork
from spikevox_neuro.data.sequences import steps_in
from spikevox_neuro.data.survey import inspect_inputs
from spikevox_neuro.defaults import Dialect
from spikevox_neuro.errors import InputError
from spikevox_neuro.files import legible
from spikevox_neuro.models.loading import is_netx, is_nir, load_model, log_notes
from spikevox_neuro.models.model import Model


def open_model(
    source: str | Path,
    dialect: Dialect | None = None,
    tokenizer: str | Path | None = None,
    dt: float | None = None,
    input_type: str | None = None,
    inputs: Path | None = None,
) -> Model:
    """A NIR graph does not say what its inputs are, so the whole of `inputs` does."""
    if is_netx(source) and not (dialect or tokenizer):
        return _open_netx(Path(source), dt, input_type, inputs)
    if not is_nir(source):
        if dt is not None or input_type:
            raise InputError(f"--dt and --input-type are for a .nir file, which {source} is not.")
        return load_model(source, dialect, tokenizer)
    if dialect or tokenizer:
        raise InputError("A NIR graph has no dialect and no tokenizer.")
    if dt is None:
        raise InputError(
            f"{source} is in continuous time. Give its time step in seconds with --dt."
        )
    seen, span, notes = inspect_inputs(inputs)
    model, network = _imported(source, dt, input_type or seen, span)
    real = inputs if (input_type or seen) == "real" else None
    if real and rounding_matters(network, steps_in(model, real, 64)):
        refusal = (
            f"{inputs} holds {max(span, key=abs):g}, so its 12-bit values are multiples of "
            f"{model.config.input.scale:g}, which loses the smaller ones. Clip or remove "
            "outliers, or run it with --backend cpu."
        )
        model = replace(model, refusal=refusal)
    elif real:
        notes.append(
            f"On sim and lava its inputs are rounded to multiples of {model.config.input.scale:g}, "
            f"since the largest is {max(span, key=abs):g}."
        )
    if not input_type:
        kind = "real values" if seen == "real" else seen
        notes.append(f"Its inputs are taken to be {kind}; see --input-type.")
    return log_notes(replace(model, notes=(*model.notes, *notes)))


def load_network(
    source: Any,
    dt: float | None = None,
    input_type: str = "spikes",
    span: tuple[float, float] = (0, 1),
    pipelined: bool = False,
) -> Model:
    """Import and convert a `.nir` file or a `nir.NIRGraph`, to run in steps of `dt` seconds.

    Its inputs are `spikes`, `counts` or `real` values, the last two within `span`. A `.net` file
    needs no `dt`, and with `pipelined` each of its layers takes a step, as in lava-dl.
    """
    if isinstance(source, str | Path) and is_netx(source):
        return log_notes(_netx(Path(source), dt, input_type, span, pipelined))
    if dt is None or pipelined:
        raise InputError("A NIR graph needs its time step dt, and cannot be pipelined.")
    model, network = _imported(source, dt, input_type, span)
    if input_type == "real" and (warning := span_warning(network)):
        advice = "Clip outliers and narrow the span, or check against cpu."
        warnings.warn(f"The span {span} {warning}. {advice}", stacklevel=2)
    return log_notes(model)


def _open_netx(path: Path, dt: float | None, input_type: str | None, inputs: Path | None) -> Model:
    """Without input neurons, a NetX file does not say whether it reads spikes or counts."""
    model = _netx(path, dt, "spikes", (0, 1))
    if input_type or model.config.input.is_spikes:
        seen, span, notes = inspect_inputs(inputs)
        if (kind := input_type or ("spikes" if seen == "spikes" else "counts")) != "spikes":
            model = _netx(path, dt, kind, span)
            notes += ["Its inputs are taken to be counts; see --input-type."] * (not input_type)
        model = replace(model, notes=(*model.notes, *notes))
    return log_notes(model)


def _netx(
    path: Path,
    dt: float | None,
    input_type: str,
    span: tuple[float, float],
    pipelined: bool = False,
) -> Model:
    from spikevox_neuro.models.netx import netx_model

    if input_type == "real":
        raise InputError("A NetX network reads whole numbers, as spikes or counts.")
    model = netx_model(path, input_signal(input_type, span), pipelined)
    if input_type != "spikes" and not model.config.input.is_spikes:
        raise InputError(f"{path} has input neurons, which say what its inputs are.")
    return replace(model, dt=dt)


def _imported(
    source: Any, dt: float, input_type: str, span: tuple[float, float]
) -> tuple[Model, FloatNetwork]:
    from spikevox_neuro.converters.importers.nir import import_nir, read_nir
    from spikevox_neuro.converters.lowering.network import lower_network
    from spikevox_neuro.models.families.network import NetworkConfig

    signal = input_signal(input_type, span)
    path = Path(source) if isinstance(source, str | Path) else None
    if path and not path.is_file():
        raise InputError(f"{path} is not a file.")
    name = legible(path.stem) if path else "network"
    network, notes = import_nir(read_nir(path) if path else source, dt, signal, name)
    config, graph = NetworkConfig(network=network), lower_network(network)
    return Model(name, config, dict, graph=graph, path=path, notes=tuple(notes), dt=dt), network
