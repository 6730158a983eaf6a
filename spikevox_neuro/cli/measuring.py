"""The commands that measure a model: `profile`, `map` and `compare`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spikevox_neuro.cli import options, speech_options
from spikevox_neuro.errors import BackendError, InputError
from spikevox_neuro.files import legible
from spikevox_neuro.lm import defaults

if TYPE_CHECKING:
    from spikevox_neuro.lm.networks import Runnable
    from spikevox_neuro.lm.profile_report import Profile
    from spikevox_neuro.reporting.document import Part


@click.command()
@options.model
@options.network
@options.inputs
@speech_options.audio
@options.hardware
@options.placement
@options.backend
@click.option(
    "--baseline",
    help="A Hugging Face causal model, or a dense one of ours.  [default: the model's twin]",
)
@click.option(
    "--precision",
    type=options.choice(*defaults.PRECISIONS),
    default="int8",
    help="Of the baseline's weights, cache and arithmetic.",
)
@click.option(
    "--context",
    type=options.COUNT,
    help="Positions that the baseline attends to.  [default: each token's own]",
)
@click.option(
    "--out",
    type=options.FOLDER,
    default="spikevox-report",
    help="Folder for the JSON, Markdown and HTML reports.",
)
@click.option(
    "--lava-tokens",
    type=click.IntRange(min=0),
    default=defaults.LAVA_CHECK_TOKENS,
    help="Tokens to check on real Lava; 0 skips the check.",
)
@options.scheduler
@options.json
def profile(
    baseline: str | None,
    precision: str,
    context: int | None,
    out: Path,
    as_json: bool,
    **settings: Any,
) -> None:
    """Count a model's operations and estimate its energy."""
    from spikevox_neuro.lm import profiling
    from spikevox_neuro.lm.baselines import load_baseline
    from spikevox_neuro.reporting.document import show
    from spikevox_neuro.reporting.profile import PROFILE_FILES, summary, write_profile

    options.check_outputs("out", PROFILE_FILES)
    spoken = speech_options.recording(settings)
    model, lines, given = options.opened(settings)
    settings["baseline"] = load_baseline(baseline, precision, context)
    if spoken:
        from spikevox_neuro.reporting.speech import request_parts
        from spikevox_neuro.speech.profiling import profile_speech

        with speech_options.analyser_of(model) as analyser:
            request = profile_speech(analyser, *spoken, **settings)
        result: Profile = request
        more = request_parts(request.duration_s, request.request)
    else:
        result, more = profiling.profile(model, lines, **settings), []
        result = replace(result, input=legible(given.name)) if given else result
    if as_json:
        options.print_json(result)
    else:
        show([*summary(result), *more])
    write_profile(result, out, more)
    click.echo(
        f"Wrote {legible(out / 'profile.html')}, with JSON and Markdown beside it.", err=True
    )
    if result.lava_check.identical is False:
        raise BackendError("Lava and sim disagree, so these counts cannot be trusted.")


@click.command("map")
@options.model
@options.network
@options.inputs
@options.hardware
@options.placement
@click.option("--heat-map", type=options.NEW_FILE, help="Draw the mesh's load in this PNG file.")
@options.json
def map_command(heat_map: Path | None, as_json: bool, **settings: Any) -> None:
    """Place a model's ops on cores, by the traffic of the given or the bundled input."""
    from spikevox_neuro.lm.examples import example_lines
    from spikevox_neuro.lm.mapping import map_model
    from spikevox_neuro.outputs import FileKind, write_file
    from spikevox_neuro.reporting.document import show
    from spikevox_neuro.reporting.summaries import map_summary

    if heat_map and heat_map.suffix.lower() != ".png":
        raise InputError("A heat map's name ends in .png.")
    picture = FileKind.holding("a PNG picture", rb"\A\x89PNG")
    options.check_outputs("heat_map", picture)
    model, given, _ = options.opened(settings)
    lines = given or (example_lines(model)[1] if heat_map else None)
    result = map_model(model, lines=lines, **settings)
    if heat_map and result.on_chip:
        from spikevox_neuro.reporting.chip_plots import mesh_plot

        if not result.cores:
            raise InputError(f"Nothing is on {result.hardware}'s cores, so there is no heat map.")
        write_file(heat_map, mesh_plot(result.on_chip).png, picture)
    if as_json:
        options.print_json(result)
    else:
        show(map_summary(result))


@click.command()
@options.model
@options.network
@click.option("--backends", default="cpu,sim,lava", help="Two or more of cpu, sim, lava and dense.")
@options.inputs
@speech_options.audio
@speech_options.manifest
@options.stepwise
@options.device
@options.lava
@options.json
def compare(backends: str, as_json: bool, **settings: Any) -> None:
    """Run a model on several backends and show where they differ."""
    from spikevox_neuro.reporting.document import show

    names, is_batch = defaults.backends_in(backends), bool(settings["manifest"])
    only_for_tokens = "stepwise", "device", "granularity", "cores_per_process", "hardware"
    spoken = speech_options.recording(settings, *only_for_tokens)
    model, lines, _ = options.opened(settings)
    if spoken:
        result, parts = _compare_speech(model, *spoken, names, is_batch)
    else:
        from spikevox_neuro.lm import comparison
        from spikevox_neuro.reporting.summaries import comparison_summary

        result = compared = comparison.compare(model, names, lines, **settings)
        parts = comparison_summary(compared)
    if as_json:
        options.print_json(result)
    else:
        show(parts)


def _compare_speech(
    model: Runnable, source: Path, prompt: str | None, backends: list[str], is_batch: bool
) -> tuple[object, list[Part]]:
    from spikevox_neuro.reporting.speech import batch_parts, comparison_parts
    from spikevox_neuro.speech.batch import compare_manifest
    from spikevox_neuro.speech.comparison import compare_speech

    with speech_options.analyser_of(model) as analyser:
        if is_batch:
            batch = compare_manifest(analyser, source, backends)
            return batch.model_dump(), batch_parts(batch)
        one = compare_speech(analyser, source, prompt, backends)
        return one.model_dump(), comparison_parts(one)
