"""The four views of a token's energy, each beside the dense transformer's."""

from dataclasses import dataclass

from spikevox_neuro.energy import pricing
from spikevox_neuro.energy.pricing import with_memory_pj
from spikevox_neuro.ir.counts import Workload, total
from spikevox_neuro.profiles.estimate import Estimate
from spikevox_neuro.profiles.hardware import Processor
from spikevox_neuro.profiles.loader import load_hardware


@dataclass(frozen=True)
class View:
    """Estimated pJ per token. Where prices are ranges, these are the upper ends."""

    energy_pj: float | None
    dense_energy_pj: float | None
    ratio: float | None
    """How many times more the dense model needs; under 1, spiking loses."""
    range_pj: tuple[float, float] | None
    dense_range_pj: tuple[float, float] | None
    unpriced: list[str]

    @classmethod
    def of(cls, ours: Estimate, dense: Estimate) -> View:
        ratio = dense.value / ours.value if ours.value and dense.value is not None else None
        unpriced = sorted(ours.unpriced | dense.unpriced)
        return cls(ours.value, dense.value, ratio, ours.range, dense.range, unpriced)


def views(
    ours: Workload, dense: Workload, rate: float | None, processor: Processor, on_chip: Estimate
) -> dict[str, View]:
    """`rate` is the firing rate for the paper's formula, which a model without spikes lacks."""
    paper = Estimate(unpriced=frozenset(["a firing rate"]))
    if rate is not None:
        paper = _exactly(pricing.paper_spiking_pj(block_synapses(ours), rate, ours.wkv_channels))
    cmos7 = load_hardware("cmos7").processor
    sram, hbm2 = cmos7.memory[-2:]
    paper_dense = _exactly(pricing.paper_dense_pj(block_synapses(dense), dense.attended))
    return {
        "paper_formula": View.of(paper, paper_dense),
        "arithmetic": View.of(*(_exactly(pricing.arithmetic_pj(w.total)) for w in (ours, dense))),
        "with_memory": View.of(*(with_memory_pj(w.total, w, processor) for w in (ours, dense))),
        "on_chip_vs_sram": View.of(on_chip, with_memory_pj(dense.total, dense, cmos7, sram)),
        "on_chip_vs_hbm2": View.of(on_chip, with_memory_pj(dense.total, dense, cmos7, hbm2)),
    }


def block_synapses(workload: Workload) -> float:
    """The paper leaves the head out."""
    return total(op.count for op in workload.ops if op.block != "head").synapses


def _exactly(pj: float) -> Estimate:
    return Estimate(pj, pj)
