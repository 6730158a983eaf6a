"""`export`: a graph in another tool's format."""

from pathlib import Path
from typing import Any

import click

from spikevox_neuro.cli import options
from spikevox_neuro.converters.exporters.netx import NETX_FILE, export_netx
from spikevox_neuro.converters.exporters.nir import NIR_FILE, export_nir
from spikevox_neuro.errors import InputError
from spikevox_neuro.models.loading import is_netx, is_nir
from spikevox_neuro.pipeline.convert import converted
from spikevox_neuro.reporting.document import Part
from spikevox_neuro.reporting.profile import reason_table


@click.command()
@options.model
@click.option("-o", "--out", type=options.NEW_FILE, required=True, help="A .nir or .net file.")
@options.network
@click.option("--partial", is_flag=True, help="Leave out the ops that NIR cannot express.")
@options.json
def export(out: Path, partial: bool, as_json: bool, **settings: Any) -> None:
    """Write a model's integer graph as NIR, for steps of --dt seconds, or as lava-dl's NetX."""
    if not (is_nir(out) or is_netx(out)):
        raise InputError("The file's name must end in .nir for NIR, or in .net for NetX.")
    if partial and is_netx(out):
        raise InputError("--partial is for NIR. A NetX file holds one whole chain of layers.")
    options.check_outputs("out", NIR_FILE if is_nir(out) else NETX_FILE)
    dt = settings["dt"] if is_nir(settings["source"]) else settings.pop("dt")
    model, _, _ = options.opened(settings)
    graph = converted(model).require_graph()
    if is_netx(out):
        written = export_netx(graph, out)
        options.print_result(written, [f"Wrote {len(written.layers)} layers to {out}."], as_json)
        return
    result = export_nir(graph, out, 1.0 if dt is None else dt, partial)
    left_out: list[Part] = [reason_table("Left out", result.left_out)] if result.left_out else []
    wrote = f"Wrote {result.nodes:,} nodes to {out}, for time steps of {result.dt:g} s."
    options.print_result(result, [*left_out, wrote], as_json)
