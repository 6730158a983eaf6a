"""`profile`: a model's counts and energy."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from spikevox_neuro import api, defaults
from spikevox_neuro.cli import options, speech_options
from spikevox_neuro.energy.baselines import load_baseline
from spikevox_neuro.errors import BackendError
from spikevox_neuro.files import legible
from spikevox_neuro.pipeline.profile_result import Profile
from spikevox_neuro.reporting.document import report_files
from spikevox_neuro.reporting.profile import PROFILE_FILES, summary, write_profile


@click.command()
@options.model
@options.network
@options.inputs
@speech_options.audio
@options.hardware
@options.placement
@options.mapping
@options.schedule
@options.backend
@options.baseline
@click.option("--out", type=options.FOLDER, default="spikevox-report", help="The report's folder.")
@click.option(
    "--lava-tokens",
    type=click.IntRange(min=0),
    default=defaults.LAVA_CHECK_TOKENS,
    help="Tokens or steps to check on real Lava; 0 skips the check.",
)
@options.paper
@options.scheduler
@options.json
def profile(out: Path, paper: bool, as_json: bool, **settings: Any) -> None:
    """Count a model's operations and estimate its energy."""
    options.one_placement()
    options.check_outputs("out", report_files(PROFILE_FILES, paper))
    spoken = speech_options.recording(settings)
    model, lines, given = options.opened(settings)
    chosen = options.take(settings, *options.BASELINE)
    settings["baseline"] = load_baseline(*chosen.values())
    if spoken:
        from spikevox_neuro.apps.speech.report import per_second_parts, request_parts

        with api.Analyser(model, front_end=spoken.front_end) as analyser:
            request = api.profile_speech(analyser, spoken.source, spoken.prompt, **settings)
        result: Profile = request
        more = request_parts(request.duration_s, request.request)
        more += per_second_parts(request.per_second) if request.per_second else []
    else:
        result, more = api.profile(model, lines, **settings), []
        result = replace(result, input=legible(given.name)) if given else result
    options.print_result(result, [*summary(result), *more], as_json)
    write_profile(result, out, more, paper)
    click.echo(
        f"Wrote {legible(out / 'profile.html')}, with JSON and Markdown beside it.", err=True
    )
    if result.lava_check.identical is False:
        raise BackendError("Lava and sim disagree, so these counts cannot be trusted.")
