"""Writes reports/energy.md: perplexity against energy for every model, on the given text.

Usage: python -m benchmarks.energy.report VALID.txt
"""

import json
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import brentq

from benchmarks.common import RESULTS
from spikevox_neuro import api
from spikevox_neuro.defaults import LEVELS
from spikevox_neuro.energy.cost import Cost, cost
from spikevox_neuro.ir.activity import Activity
from spikevox_neuro.pipeline.counting import counted
from spikevox_neuro.reporting.document import Heading, Part, Plot, Table, write_markdown
from spikevox_neuro.reporting.plots import plain_log_ticks, plotting
from spikevox_neuro.reporting.units import energy, energy_range, figure, share, verdict

OTHERS = Path(__file__).parents[1] / "models"
LOIHI1, LOIHI2 = api.load_hardware("loihi1"), api.load_hardware("loihi2")
VIEWS = {
    "paper_formula": "paper formula",
    "arithmetic": "arithmetic",
    "with_memory": "with memory",
    "on_chip_vs_sram": "on chip",
}
FAMILIES = {
    "dense": ("#555555", "s"),
    "non-spiking RWKV": ("#009e73", "D"),
    "released": ("#e69f00", "^"),
    "spike-coded": ("#cc79a7", "v"),
    "spike-driven": ("#0072b2", "o"),
}
HIGHEST_RATE = 4.0
NEEDED = "dense-128", "dense-96", "rwkv", "spikevox-lm-0.05", "spikevox-lm-0.16"


@dataclass(frozen=True)
class Entry:
    name: str
    family: str
    model: api.Model
    perplexity: float
    activity: Activity
    cost: Cost

    @property
    def rate(self) -> float:
        return self.cost.ours.total.acs / self.cost.ours.total.synapses

    def pj(self, view: str) -> float | None:
        """A dense model is always on the 7 nm processor, and has the paper's dense formula."""
        side = self.cost.views[view]
        return side.dense_energy_pj if self.family == "dense" else side.energy_pj


def measure(name: str, family: str, model: api.Model, text: Path) -> Entry:
    with api.open_backend(model) as backend:
        run = counted(model, backend, api.from_text(model, text))
    assert run.score.perplexity is not None
    priced = cost(model, run.activity, LOIHI2)
    return Entry(name, family, model, run.score.perplexity, run.activity, priced)


def entries(text: Path) -> list[Entry]:
    def stored(pattern: str) -> list[api.Model]:
        return [api.load_model(path) for path in sorted(OTHERS.glob(pattern))]

    released = api.load_model("spikegpt-mini")
    groups = {
        "dense": [api.load_model("dense-lm"), *stored("dense-*.h5")],
        "non-spiking RWKV": stored("rwkv.h5"),
        "released": [released],
        "spike-coded": [
            replace(
                api.convert(released, coding="spikes", levels=n),
                name=f"spikegpt-mini, {n:g} levels",
            )
            for n in (2 * LEVELS, LEVELS, LEVELS / 2, LEVELS / 4)
        ],
        "spike-driven": [api.load_model("spikevox-lm"), *stored("spikevox-lm-*.h5")],
    }
    return [measure(m.name, family, m, text) for family, models in groups.items() for m in models]


def break_even(ours: Entry, view: str, baseline_pj: float) -> str:
    """The rate at which `ours` would cost what the baseline does, all its layers scaled alike."""

    def excess(rate: float) -> float:
        limit = np.array([[ours.activity.steps], [np.inf]])  # one event per channel per step
        tallies = {
            name: np.minimum(tally * rate / ours.rate, limit).astype(np.int64)
            for name, tally in ours.activity.tallies.items()
        }
        # The sampled steps cannot be scaled, so the mean step is timed in their place.
        scaled = replace(ours.activity, tallies=tallies, sample={})
        priced = cost(ours.model, scaled, LOIHI2, ours.cost.placement)
        return (priced.views[view].energy_pj or 0) - baseline_pj

    if excess(0) > 0:
        return "never"
    if excess(HIGHEST_RATE) < 0:
        return f"over {HIGHEST_RATE:g}"
    return figure(brentq(excess, 0, HIGHEST_RATE, xtol=1e-4))


def trade_off_plot(rows: list[Entry]) -> Plot:
    plots: list[Plot] = []
    with plotting(plots, "energy.png", "Perplexity against energy in the four views", 6.2) as sheet:
        for axes, (view, title) in zip(
            sheet.subplots(2, 2, sharey=True).flat, VIEWS.items(), strict=True
        ):
            for family, (colour, marker) in FAMILIES.items():
                own = sorted(
                    (pj / 1e6, e.perplexity)
                    for e in rows
                    if e.family == family and (pj := e.pj(view))
                )
                if own:
                    axes.plot(
                        *zip(*own, strict=True),
                        color=colour,
                        marker=marker,
                        label=family,
                        linewidth=1,
                    )
            axes.set(
                title=title, xscale="log", xlabel="estimated µJ per token", ylabel="perplexity"
            )
            axes.tick_params(labelleft=True)
            plain_log_ticks(axes.xaxis)
        sheet.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return plots[0]


def losses(ours: Entry, dense: Entry, rival: Entry) -> list[Part]:
    views, chip = ours.cost.views, ours.cost.chip
    binary = cost(ours.model, ours.activity, LOIHI1)
    whole = views["on_chip_vs_sram"].energy_pj or 0
    dynamic = whole - chip.energy_pj["static"].high
    arithmetic = views["arithmetic"]
    fixed = (arithmetic.energy_pj or 0) - 0.9 * ours.cost.ours.total.acs
    return [
        Heading("Where spiking loses"),
        f"On chip. Static power is {share(1 - dynamic / whole)} of the upper estimate for "
        f"{ours.name}, which keeps {len(ours.cost.placement.cores)} cores powered while one token "
        f"at a time passes through them. Its events alone cost up to {energy(dynamic)}.",
        Table(
            ["Hardware", ours.name, "against dense from SRAM", "against dense from HBM2"],
            [
                [
                    name,
                    energy_range(v["on_chip_vs_sram"].range_pj),
                    *(verdict(v[f"on_chip_vs_{m}"].ratio) for m in ("sram", "hbm2")),
                ]
                for name, v in (("loihi2", views), ("loihi1", binary.views))
            ],
        ),
        f"In quality. At equal size its perplexity is {ours.perplexity / dense.perplexity:.3f}× "
        f"{dense.name}'s. The smallest dense model here that does as well is {rival.name}, and "
        f"against that one it needs {verdict(_ratio(rival, ours, 'arithmetic'))} by arithmetic and "
        f"{verdict(_ratio(rival, ours, 'with_memory'))} with memory.",
        f"In element-wise work. Norms, shifts, WKV, gates and neurons cost {energy(fixed)} per "
        "token at any rate, which caps the arithmetic ratio at "
        f"{figure((arithmetic.dense_energy_pj or 0) / fixed)}× at this width.",
        "Not all of the saving is from spikes. Routing to experts keeps half of spikevox-lm's "
        "synapses out of any one token's reach, and no baseline here has experts. A dense model "
        "with them would about halve its MACs too.",
        "With spike coding. A count of several bits is several accumulates but still one weight "
        "read, so coding a trained model saves arithmetic and hardly any memory traffic.",
    ]


def _ratio(baseline: Entry, ours: Entry, view: str) -> float | None:
    theirs, own = baseline.pj(view), ours.pj(view)
    return theirs / own if theirs and own else None


def document(rows: list[Entry]) -> list[Part]:
    named = {entry.name: entry for entry in rows}
    ours, dense = named["spikevox-lm"], named["dense-lm"]
    as_good = [e for e in rows if e.family == "dense" and e.perplexity <= ours.perplexity]
    rival = min(as_good or [dense], key=lambda entry: entry.cost.ours.total.synapses)
    baselines = [named[n] for n in dict.fromkeys([dense.name, rival.name, "rwkv", "spikegpt-mini"])]
    points = [
        [b.name, *(break_even(ours, view, b.pj(view) or 0) for view in list(VIEWS)[1:])]
        for b in baselines
    ]
    from_hbm2 = ours.cost.views["on_chip_vs_hbm2"].dense_energy_pj or 0
    points.append(["dense-lm from HBM2", "", "", break_even(ours, "on_chip_vs_hbm2", from_hbm2)])
    return [
        Heading("Perplexity against energy", 1),
        f"{ours.activity.steps:,} tokens of held-out sentences. Perplexity is measured, on the "
        "integer model for all but the dense ones. Operations are counted. Energy is estimated, "
        "for one token; docs/energy.md defines the views. On chip is the upper end on loihi2, and "
        "for a dense model a 7 nm processor with its weights in SRAM. benchmarks/energy/report.py "
        "writes this page. The models that are not bundled are not in git either: "
        "benchmarks/energy/train_models.sh rebuilds them.",
        trade_off_plot(rows),
        Heading("Counts"),
        Table(
            ["Model", "kind", "perplexity", "synapses", "MACs", "ACs", "ACs per synapse"],
            [
                [
                    e.name,
                    e.family,
                    f"{e.perplexity:.2f}",
                    *map(figure, (c.synapses, c.macs, c.acs, e.rate)),
                ]
                for e in rows
                for c in [e.cost.ours.total]
            ],
            words=2,
        ),
        "The spike-driven models with a rate in their name are spikevox-lm trained for a further "
        "tenth of a pass at that target. Training at that rate from the start may do better. Only "
        "the spike-driven models had a teacher.",
        Heading("Energy, and how it compares with dense-lm"),
        Table(
            ["Model", *VIEWS.values()],
            [
                [
                    e.name,
                    *(
                        energy(e.pj(v))
                        + (
                            f" ({verdict(r)})"
                            if e is not dense and (r := _ratio(dense, e, v))
                            else ""
                        )
                        for v in VIEWS
                    ),
                ]
                for e in rows
            ],
        ),
        Heading("Break-even rates"),
        f"The accumulates per synapse at which spikevox-lm, now at {figure(ours.rate)}, would cost "
        "as much as each baseline, with all its layers scaled alike. Never means that it costs "
        "more even when silent. On chip, these rates time the mean step.",
        Table(["Baseline", *list(VIEWS.values())[1:]], points),
        *losses(ours, dense, rival),
    ]


def main() -> None:
    if missing := [name for name in NEEDED if not (OTHERS / f"{name}.h5").is_file()]:
        sys.exit(
            f"{OTHERS} lacks {', '.join(missing)}. These models are not in git: "
            "train them with benchmarks/energy/train_models.sh."
        )
    rows = entries(Path(sys.argv[1]))
    write_markdown(document(rows), RESULTS / "energy.md")
    data = {
        e.name: {
            "kind": e.family,
            "perplexity": e.perplexity,
            "per_token": asdict(e.cost.ours.total),
            "energy_pj": {view: e.pj(view) for view in VIEWS},
        }
        for e in rows
    }
    (RESULTS / "energy.json").write_text(json.dumps(data, indent=2) + "\n")


if __name__ == "__main__":
    main()
