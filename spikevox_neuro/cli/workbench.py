"""The commands for comparing designs and guarding one: `sweep`, `check`, `hardware`, `export`."""

from pathlib import Path
from typing import Any

import click

from spikevox_neuro.cli import options
from spikevox_neuro.errors import InputError


@click.command()
@click.argument("grid", type=options.FILE)
@click.option(
    "--out", type=options.FOLDER, default="spikevox-sweep", help="Folder for the results."
)
@options.scheduler
@options.json
def sweep(grid: Path, out: Path, scheduler: str | None, as_json: bool) -> None:
    """Run a TOML grid of models, weight bits, codings, placements and hardware.

    The same command resumes a sweep that was stopped.
    """
    from spikevox_neuro.reporting.document import show
    from spikevox_neuro.reporting.sweep import SWEEP_FILES, sweep_summary, write_sweep
    from spikevox_neuro.workbench import sweep as sweeping
    from spikevox_neuro.workbench.grid import load_grid

    def report(done: int, total: int) -> None:
        if done * 10 // total > (done - 1) * 10 // total:
            click.echo(f"{done:,} of {total:,} jobs done.", err=True)

    axes = load_grid(grid)
    options.check_outputs("out", SWEEP_FILES, axes.text, axes.ids, axes.inputs)
    result = sweeping.sweep(axes, out, scheduler, report)
    write_sweep(result, out)
    if as_json:
        options.print_json(result)
    else:
        show(sweep_summary(result))
    click.echo(f"Wrote {out / 'sweep.html'}, with CSV, JSON and Markdown beside it.", err=True)


@click.command()
@click.argument("profile", type=click.Path(path_type=Path), default="spikevox-report")
@click.option("--baseline", type=click.Path(path_type=Path), help="An earlier profile.json.")
@click.option(
    "--tolerance", default=0.02, help="The share by which a figure may pass its baseline."
)
@click.option("--budget", type=options.FILE, help="A TOML file of limits.")
@click.option("--max", "limits", multiple=True, metavar="NAME=LIMIT", help="One limit of a budget.")
@click.option("--junit", type=options.NEW_FILE, help="Also write JUnit XML to this file.")
@options.json
def check(
    profile: Path,
    baseline: Path | None,
    tolerance: float,
    budget: Path | None,
    limits: tuple[str, ...],
    junit: Path | None,
    as_json: bool,
) -> None:
    """Hold a profile to a baseline or a budget; exit with 1 if it fails.

    PROFILE is a profile.json or its folder, by default spikevox-report.
    """
    from spikevox_neuro.reporting.check import JUNIT_FILE, check_summary, write_junit
    from spikevox_neuro.reporting.document import show
    from spikevox_neuro.workbench import check as checking

    options.check_outputs("junit", JUNIT_FILE)
    given = checking.load_budget(budget, dict(limit.partition("=")[::2] for limit in limits))
    verdict = checking.check(profile, given, baseline, tolerance)
    if junit:
        write_junit(verdict, junit)
    if as_json:
        options.print_json(verdict)
    else:
        show(check_summary(verdict))
    if not verdict.passed:
        raise SystemExit(1)


@click.command()
@click.argument("name", required=False)
@click.option(
    "--check", "checking", is_flag=True, help="Say only whether it is valid, and its gaps."
)
@options.json
def hardware(name: str | None, checking: bool, as_json: bool) -> None:
    """List the hardware profiles, or show or check the bundled NAME or a TOML file."""
    from spikevox_neuro.profiles.loader import bundled_hardware, load_hardware
    from spikevox_neuro.reporting.document import Part, show
    from spikevox_neuro.reporting.hardware import hardware_list, hardware_summary

    profiles = [load_hardware(own) for own in ([name] if name else bundled_hardware())]
    if as_json:
        found = {p.name: p.model_dump(exclude_none=True) | {"gaps": p.gaps()} for p in profiles}
        options.print_json(found[profiles[0].name] if name else found)
    elif checking:
        show([line for p in profiles for line in (f"{p.name} is valid.", *p.gaps())])
    elif name:
        parts: list[Part] = [*hardware_summary(profiles[0]), *profiles[0].gaps()]
        show(parts)
    else:
        show(hardware_list(profiles))


@click.command()
@options.model
@click.option("-o", "--out", type=options.NEW_FILE, required=True, help="The .nir file to write.")
@options.network
@click.option("--partial", is_flag=True, help="Leave out the ops that NIR cannot express.")
@options.json
def export(out: Path, partial: bool, as_json: bool, **settings: Any) -> None:
    """Write a model's integer graph as NIR, with --dt seconds to a step."""
    from spikevox_neuro.converters.nir_export import NIR_FILE, export_nir
    from spikevox_neuro.lm.loading import is_nir
    from spikevox_neuro.lm.networks import graph_of
    from spikevox_neuro.reporting.document import Part, show
    from spikevox_neuro.reporting.profile import reason_table

    if not is_nir(out):
        raise InputError("A NIR file's name ends in .nir.")
    options.check_outputs("out", NIR_FILE)
    dt = settings["dt"] if is_nir(settings["source"]) else settings.pop("dt")
    model, _, _ = options.opened(settings)
    result = export_nir(graph_of(model), out, 1.0 if dt is None else dt, partial)
    if as_json:
        options.print_json(result)
        return
    left_out: list[Part] = [reason_table("Left out", result.left_out)] if result.left_out else []
    show([*left_out, f"Wrote {result.nodes:,} nodes to {out}, for steps of {result.dt:g} s."])
