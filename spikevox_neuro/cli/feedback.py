"""`feedback`: guidance on a recording."""

from pathlib import Path

import click

from spikevox_neuro.apps.therapy.report import feedback_parts
from spikevox_neuro.cli import options, speech_options
from spikevox_neuro.outputs import FileKind, write_file
from spikevox_neuro.reporting.document import show

_DIAGRAM_FILE = FileKind.holding("a diagram by SpikeVox", rb"\A<svg .*>Tongue, from the side<")


@click.command()
@click.argument("analysis_id")
@click.option("--diagrams", type=options.FOLDER, help="A folder for the SVG diagrams.")
@options.json
def feedback(analysis_id: str, diagrams: Path | None, as_json: bool) -> None:
    """Give guidance on a stored analysis or attempt."""
    result = speech_options.practice().feedback(analysis_id)
    if diagrams:
        drawings = {f"{diagram.sound}.svg": diagram.svg for diagram in result.diagrams}
        options.check_outputs("diagrams", dict.fromkeys(drawings, _DIAGRAM_FILE))
        for name, svg in drawings.items():
            write_file(diagrams / name, svg, _DIAGRAM_FILE)
    if as_json:
        options.print_json(result.model_dump())
    else:
        show(feedback_parts(result))
