"""The section of reports/speech.md that sets each front end's accuracy against its energy."""

from collections import defaultdict

import numpy as np

from benchmarks.speech.experts import pcc, phones_of, truths_of
from benchmarks.speech.intervals import FIGURES
from spikevox_neuro.reporting.document import Heading, Table
from spikevox_neuro.reporting.plotting import DENSE, OURS, plain_log_ticks, plotting
from spikevox_neuro.reporting.units import energy, figure


def costs_a_second(rows, backend):
    """By part: its ACs, MACs, all operations and pJ."""
    analyses = [own[backend] for _, own in rows if own[backend]]
    seconds, costs = sum(one.duration_s for one in analyses), defaultdict(lambda: np.zeros(4))
    for part in (part for one in analyses for part in one.cost):
        costs[part.part] += np.array([part.acs, part.macs, part.operations, part.energy_pj])
    return {name: own / seconds for name, own in costs.items()}


def energy_parts(rows):
    ours, dense = (costs_a_second(rows, backend) for backend in ("sim", "dense"))
    table = ours | {"the whole request": sum(ours.values())}
    table |= {name: own for name, own in dense.items() if name not in ours}
    table["the whole request, dense"] = sum(dense.values())
    FIGURES.update({f"pJ a second: {name}": own[-1] for name, own in table.items()})
    return [
        Heading("Energy of a whole request"),
        "For each second of the learners' recordings. Energy is estimated, in the arithmetic "
        "view. Spikes are counted as they happen, and all else from its sizes; decoding the file "
        "and reading the prompt are left out.",
        Table(
            ["Part", "ACs", "MACs", "All operations", "Energy"],
            [[name, *map(figure, own[:-1]), energy(own[-1])] for name, own in table.items()],
        ),
    ]


def _point(rows, backend):
    scored = [(fields, own[backend]) for fields, own in rows if own[backend]]
    truths = np.concatenate([truths_of(fields) for fields, _ in scored])
    scores = [phone.score for _, analysis in scored for phone in phones_of(analysis)]
    return sum(costs_a_second(rows, backend).values())[-1], pcc(truths, scores)


def trade_off_parts(wav2vec, spiking):
    points = {
        "wav2vec 2.0": _point(wav2vec, "sim"),
        "small, dense": _point(spiking, "dense"),
        "small, spiking": _point(spiking, "sim"),
    }
    plots = []
    with plotting(plots, "speech-energy.png", "Accuracy against energy", 3.2) as sheet:
        axes = sheet.subplots()
        for name, (pj, accuracy) in points.items():
            axes.plot(pj / 1e6, accuracy, "o", color=OURS if "spiking" in name else DENSE)
            place = {"xytext": (0, 7), "textcoords": "offset points", "ha": "center"}
            axes.annotate(name, (pj / 1e6, accuracy), **place)
        axes.set(xscale="log", xlim=(10, 1e5), ylim=(0.6, 0.8), ylabel="phone PCC, measured")
        axes.set_xlabel("µJ for a second of speech, whole request, estimated")
        plain_log_ticks(axes.xaxis)
    (large, best), (dense, between), (ours, worst) = points.values()
    return [
        Heading("Accuracy against energy"),
        *plots,
        f"The spiking front end's request needs {figure(large / ours)} times less than that of "
        f"wav2vec 2.0. Being small gives a factor of {figure(large / dense)} of that, and changes "
        f"the phone PCC by {between - best:+.3f}. Spikes give the other {figure(dense / ours)}, "
        f"and change it by {worst - between:+.3f}. That is by arithmetic alone; "
        "reports/speech-spiking.md has the other views, and all of that front end's figures.",
    ]
