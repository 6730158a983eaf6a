"""`compare`: several backends side by side."""

from contextlib import nullcontext
from typing import Any

import click

from spikevox_neuro import api
from spikevox_neuro.apps.speech.front_ends import is_compared_alone
from spikevox_neuro.cli import options, speech_options
from spikevox_neuro.defaults import COMPARED
from spikevox_neuro.models.model import Model
from spikevox_neuro.reporting.document import Part
from spikevox_neuro.reporting.summaries import comparison_summary
from spikevox_neuro.simulators.registry import BACKENDS, backends_in


@click.command()
@options.model
@options.network
@click.option(
    "--backends", default=",".join(COMPARED), help=f"Two or more of {', '.join(BACKENDS)}."
)
@options.inputs
@speech_options.audio
@speech_options.manifest
@options.stepwise
@options.device
@options.lava
@options.json
def compare(backends: str, as_json: bool, **settings: Any) -> None:
    """Run a model on several backends and show where they differ."""
    names, is_batch = backends_in(backends), bool(settings["manifest"])
    only_for_tokens = "stepwise", "device", "granularity", "cores_per_process", "hardware"
    spoken = speech_options.recording(settings, *only_for_tokens)
    model, lines, _ = options.opened(settings)
    if spoken:
        result, parts = _compare_speech(model, spoken, names, is_batch)
    else:
        result = compared = api.compare(model, names, lines, **settings)
        parts = comparison_summary(compared)
    options.print_result(result, parts, as_json)


def _compare_speech(
    model: Model, spoken: speech_options.Spoken, backends: list[str], is_batch: bool
) -> tuple[object, list[Part]]:
    from spikevox_neuro.apps.speech.report import batch_parts, comparison_parts

    source, prompt, front_end = spoken
    with api.Analyser(model, front_end=front_end) as analyser:
        if is_batch:
            batch = api.compare_manifest(analyser, source, backends)
            return batch.model_dump(), batch_parts(batch)
        alone = is_compared_alone(analyser.front_end)
        with nullcontext() if alone else api.Analyser(front_end="spiking") as other:
            one = api.compare_speech(analyser, source, prompt, backends, other=other)
        return one.model_dump(), comparison_parts(one)
