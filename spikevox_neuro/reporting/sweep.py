"""A sweep as a table and a Pareto plot."""

import csv
import io
from collections.abc import Callable
from dataclasses import astuple, fields
from itertools import cycle
from pathlib import Path
from typing import Any

from spikevox_neuro.outputs import FileKind
from spikevox_neuro.pipeline.sweep.points import Point
from spikevox_neuro.pipeline.sweep.run import Sweep
from spikevox_neuro.reporting.document import Heading, Part, Plot, Table, plot_files, write_report
from spikevox_neuro.reporting.units import as_json, duration, energy, figure, share

_PAGE = FileKind.holding("a sweep's page", rb"A sweep of [\d,]+ points")
SWEEP_FILES = {
    "sweep.csv": FileKind.holding("a sweep's table", rb"\A\W*model\W+weight_bits\W+coding"),
    "sweep.json": FileKind.holding("a sweep", rb'"points":.*"weight_bits":'),
    "sweep.md": _PAGE,
    "sweep.html": _PAGE,
    **plot_files("pareto"),
}

_MARKERS = "osD^vP*Xp<>h"
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"
_LABELLED = 30


def sweep_summary(result: Sweep) -> list[Part]:
    points = result.points
    language = any(point.perplexity is not None for point in points)
    labelled = any(point.accuracy is not None for point in points)
    quality = "perplexity" if language else "accuracy" if labelled else "error"
    job = "one generated token" if result.reads_tokens else "one inference, step by step"
    rows = [
        [
            f"{number}{'*' * p.pareto}",
            *(p.model, str(p.weight_bits), p.coding, p.placement, p.hardware),
            _quality(p),
            "n/a" if p.cores is None else f"{p.cores:,}",
            share(p.host_share_of_operations),
            *(duration(_latency_ns(p, result)), energy(_energy_pj(p, result))),
        ]
        for number, p in enumerate(points, 1)
    ]
    header = ["Row", "model", "bits", "coding", "placement", "hardware"]
    header += [quality, "cores", "on host", "latency", "energy"]
    notes: dict[str, list[str]] = {}
    for number, point in enumerate(points, 1):
        if point.note:
            notes.setdefault(point.note, []).append(str(number))
    return [
        Heading(f"A sweep of {len(points):,} points", 1),
        f"{'Accuracy' if labelled else 'Loss'} is measured. Latency and energy are the upper "
        f"estimates for {job}. "
        "A star marks the Pareto front: no other row is as good in all three and better in one.",
        Table(header, rows, words=6),
        *(f"Row{'s' * (len(own) > 1)} {', '.join(own)}: {note}" for note, own in notes.items()),
        *result.notes,
    ]


def write_sweep(result: Sweep, folder: Path | str) -> None:
    """Write `sweep.csv`, `sweep.json`, `sweep.md` with its plot, and `sweep.html`."""
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(field.name for field in fields(Point))
    writer.writerows(map(_cell, astuple(point)) for point in result.points)
    parts = sweep_summary(result)
    parts[2:2] = _pareto_plot(result)
    write_report(folder, SWEEP_FILES, parts, csv=table.getvalue(), json=as_json(result) + "\n")


def _quality(point: Point) -> str:
    if point.perplexity is not None:
        return figure(point.perplexity)
    return share(point.output_error if point.accuracy is None else point.accuracy)


def _latency_ns(point: Point, result: Sweep) -> float | None:
    return point.latency_ns if result.reads_tokens else point.inference_latency_ns


def _energy_pj(point: Point, result: Sweep) -> float | None:
    return point.energy_pj if result.reads_tokens else point.inference_energy_pj


def _cell(value: object) -> object:
    """A spreadsheet would run a name that begins like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def _pareto_plot(result: Sweep) -> list[Plot]:
    from spikevox_neuro.reporting.plots import plain_log_ticks, plotting

    points, unit = result.points, "token" if result.reads_tokens else "inference"
    labelled = any(point.accuracy is not None for point in points)
    error = "samples classified wrongly" if labelled else "error of the outputs"
    panels: dict[str, Callable[[Point], float | None]] = {
        "perplexity (measured)": lambda p: p.perplexity,
        f"{error}, % (measured)": lambda p: None if p.perplexity else p.loss and 100 * p.loss,
        f"estimated µs per {unit}": lambda p: (ns := _latency_ns(p, result)) and ns / 1e3,
    }
    numbered = [(n, p, pj / 1e6) for n, p in enumerate(points, 1) if (pj := _energy_pj(p, result))]
    shown = {
        label: own
        for label, of in panels.items()
        if (own := [(x, y, n, p) for n, p, x in numbered if (y := of(p)) is not None])
    }
    plots: list[Plot] = []
    if not shown:
        return plots
    colours = dict(zip(dict.fromkeys(p.model for _, p, _ in numbered), cycle(_COLOURS)))
    markers = dict(zip(dict.fromkeys(p.hardware for _, p, _ in numbered), cycle(_MARKERS)))
    with plotting(plots, "pareto.png", "Energy against loss and against latency", 4.6) as sheet:
        all_axes = sheet.subplots(1, len(shown), squeeze=False)[0]
        for axes, (label, own) in zip(all_axes, shown.items(), strict=True):
            _scatter(axes, own, colours, markers)
            axes.set(xscale="log", xlabel=f"estimated µJ per {unit}, upper end", ylabel=label)
            plain_log_ticks(axes.xaxis)
            if max(y for _, y, _, _ in own) > 5 * min(y for _, y, _, _ in own) > 0:
                axes.set_yscale("log")
                plain_log_ticks(axes.yaxis)
        for name, colour in colours.items():
            axes.plot([], [], color=colour, linewidth=5, label=f" {name}")
        for name, marker in markers.items():
            axes.plot([], [], marker, color="black", label=f" {name}")
        axes.plot([], [], "o", color="black", fillstyle="none", label=" hollow: off the front")
        sheet.legend(loc="outside upper center", ncols=5)
    return plots


def _scatter(
    axes: Any,
    own: list[tuple[float, float, int, Point]],
    colours: dict[str, str],
    markers: dict[str, str],
) -> None:
    """The line joins the points that are best in this panel's two figures."""
    front: list[tuple[float, float, int]] = []
    for x, y, number, point in sorted(own, key=lambda entry: entry[:3]):
        style = {"color": colours[point.model], "fillstyle": "full" if point.pareto else "none"}
        axes.plot(x, y, markers[point.hardware], **style)
        if not front or y < front[-1][1]:
            front.append((x, y, number))
    xs, ys, _ = zip(*front, strict=True)
    axes.step(xs, ys, where="post", color="#999999", linewidth=1, zorder=0)
    for x, y, number in front[:_LABELLED]:
        axes.annotate(str(number), (x, y), (5, 4), textcoords="offset points", fontsize=8)
