"""`check`: the gate for CI."""

from pathlib import Path

import click

from spikevox_neuro import api
from spikevox_neuro.cli import options
from spikevox_neuro.pipeline.check import TOLERANCE, load_budget
from spikevox_neuro.reporting.check import JUNIT_FILE, check_summary, write_junit


@click.command()
@click.argument("profile", type=click.Path(path_type=Path), default="spikevox-report")
@click.option("--baseline", type=click.Path(path_type=Path), help="An earlier profile.json.")
@click.option(
    "--tolerance", default=TOLERANCE, help="How much worse than the baseline, as a share."
)
@click.option("--budget", type=options.FILE, help="A TOML file of limits.")
@click.option("--max", "limits", multiple=True, metavar="NAME=LIMIT", help="One upper limit.")
@click.option("--min", "floors", multiple=True, metavar="accuracy=SHARE", help="A lower limit.")
@click.option("--junit", type=options.NEW_FILE, help="Also write JUnit XML to this file.")
@options.json
def check(
    profile: Path,
    baseline: Path | None,
    tolerance: float,
    budget: Path | None,
    limits: tuple[str, ...],
    floors: tuple[str, ...],
    junit: Path | None,
    as_json: bool,
) -> None:
    """Check a profile against a baseline or a budget; exit with 1 if it fails.

    PROFILE is a profile.json or its folder, by default spikevox-report.
    """
    options.check_outputs("junit", JUNIT_FILE)
    upper, lower = (dict(limit.partition("=")[::2] for limit in own) for own in (limits, floors))
    given = load_budget(budget, upper, lower)
    result = api.check(profile, given, baseline, tolerance)
    if junit:
        write_junit(result, junit)
    options.print_result(result, check_summary(result), as_json)
    if not result.passed:
        raise SystemExit(1)
