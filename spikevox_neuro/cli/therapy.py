"""`therapy`: exercises."""

from typing import Any

import click

from spikevox_neuro.cli import options, speech_options


@click.command()
@click.argument("analysis_id", required=False)
@click.option("--category", type=options.choice("r", "s", "th", "l", "cluster", "vowel"))
@click.option("--sound", help='One ARPAbet phone, or a cluster such as "S T".')
@click.option("--level", type=options.choice("easy", "medium", "hard"))
@click.option("--count", default=5)
@click.option("--seed", default=0)
@click.option("--repeat", is_flag=True, help="Allow exercises that were given before.")
@click.option("--backend", type=options.BACKEND, help="[default: the analysis's, or sim]")
@speech_options.language_model
@options.json
def therapy(analysis_id: str | None, model: str, as_json: bool, **wishes: Any) -> None:
    """Make exercises for a stored analysis, or for a category or sound."""
    from spikevox_neuro.apps.therapy.report import therapy_parts
    from spikevox_neuro.apps.therapy.options import Wishes
    from spikevox_neuro.reporting.document import show

    result = speech_options.practice(model=model).therapy(
        analysis_id, speech_options.checked(Wishes, **wishes)
    )
    if as_json:
        options.print_json(result.model_dump())
    else:
        show(therapy_parts(result))
