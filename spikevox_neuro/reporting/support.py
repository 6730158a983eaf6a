"""How a chip would run each op, as a sentence and as a table."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from spikevox_neuro.converters.placement.support import OpSupport
from spikevox_neuro.reporting.document import Part, Table

_NAMED = 2


def support_summary(support: Mapping[str, OpSupport]) -> list[Part]:
    where = Counter(op.runs_on for op in support.values())
    if where["host"] == len(support):
        return []
    said = (
        f"Ops on stock processes: {where['stock']:,}; in microcode: {where['microcode']:,}; "
        f"on the host: {where['host']:,}."
    )
    judged = [op for op in support.values() if op.fits is not None]
    if wide := [op for op in judged if not op.fits]:
        said += f" Ops whose values can pass the chip's widths: {len(wide):,}."
        if watched := [op for op in wide if op.seen_bits]:
            passed = sum((op.seen_bits or 0) > (op.chip_bits or 0) for op in watched)
            said += f" Of the synapses among them, {passed:,} did so in this run's first steps."
    elif judged:
        said += " All values fit the chip's widths."
    return [said]


def support_table(support: Mapping[str, OpSupport]) -> list[Part]:
    """One row for the ops that are alike."""
    groups: dict[tuple[str, bool | None, int | None], dict[str, OpSupport]] = defaultdict(dict)
    for name, op in support.items():
        if op.runs_on != "host":
            groups[op.runs_on, op.fits, op.chip_bits][name] = op
    rows = []
    for (runs_on, fits, chip_bits), own in groups.items():
        names = sorted(own, key=lambda name: -own[name].bits)
        more = f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
        seen = max(op.seen_bits or 0 for op in own.values())
        judged = "unknown" if fits is None else "always" if fits else "not always"
        bits = own[names[0]].bits, seen or "n/a", chip_bits or "n/a"
        rows.append([", ".join(names[:_NAMED]) + more, runs_on, judged, *map(str, bits)])
    header = ["On cores", "runs on", "fits", "most bits", "seen", "chip's bits"]
    return [Table(header, rows, words=3)] if rows else []
