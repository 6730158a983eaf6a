"""Writes reports/speech.md: the accuracy of the bundled scorers on held-out speech.

Usage: python -m benchmarks.speech.report DATA WORK [SCORER]
With a SCORER of the spiking front end, it adds that to the page and writes speech-spiking.md.
DATA is that of `spikevox train-scorer`. WORK keeps the encodings; delete
WORK/report/*.pickle to measure again.
"""

import json
import sys
from collections import defaultdict

import numpy as np

from benchmarks.common import RESULTS
from benchmarks.speech import cases
from benchmarks.speech.experts import category_parts, learner_parts, phones_of, sentence_parts
from benchmarks.speech.front_ends import energy_parts, trade_off_parts
from benchmarks.speech.intervals import FIGURES, rate
from benchmarks.speech.measurements import EACH_KIND, Measurements
from spikevox_neuro import api
from spikevox_neuro.apps.speech.fluency import KINDS as DYSFLUENCIES
from spikevox_neuro.apps.speech.report import per_second_parts
from spikevox_neuro.reporting.document import Heading, Table, write_markdown


def error_table(source, outcomes, groups):
    rows = []
    for label, chosen in groups.items():
        if not (own := list(filter(chosen, outcomes))):
            continue
        speakers, name = [one.speaker for one in own], f"{source}, {label}"
        rows.append(
            [
                label,
                str(len(own)),
                rate(f"{name}: caught", speakers, [one.caught for one in own]),
                rate(f"{name}: correct takes", speakers, [one.correct_flagged for one in own]),
                rate(
                    f"{name}: others",
                    speakers,
                    [one.others_flagged for one in own],
                    [one.others for one in own],
                ),
            ]
        )
    return Table(
        [source, "Errors", "Caught", "Correct takes flagged", "Other phones flagged"], rows
    )


def group_of(outcome):
    if outcome.speaker.startswith(("native", "learner")):
        return outcome.speaker.split()[0]
    return "Piper" if outcome.speaker.startswith("en_") else "Kokoro"


def error_parts(synthetic, swapped, unseen):
    kinds = {kind: lambda one, kind=kind: one.kind == kind for kind in cases.KINDS}

    edits = [one for one in synthetic + swapped if one.kind in cases.EDITS]
    synthetic, swapped = ([one for one in own if one.kind in kinds] for own in (synthetic, swapped))

    def by(*names):
        own = {name: lambda one, name=name: name in group_of(one) for name in names}
        hard = {
            f"{kind}, {name}": lambda one, k=kind, n=name: one.kind == k and n in group_of(one)
            for kind in ("s→th", "th→f")
            for name in names
        }
        return {"all": lambda one: True} | kinds | own | hard

    lengths = {
        "in a sentence": lambda one: not one.alone,
        "alone": lambda one: one.alone,
    }
    edited = {
        f"{kind}, {who}": lambda one, k=kind, w=who: (one.kind, group_of(one)) == (k, w)
        for kind, who in sorted({(one.kind, group_of(one)) for one in edits})
    }
    short = " and ".join(f"{n} {kind}" for kind, n in unseen.items() if n < EACH_KIND)
    natives = [one for one in swapped if group_of(one) == "native"]
    named = [one.named for one in synthetic + swapped if one.named is not None]
    return [
        Heading("One clean error"),
        "An error is caught if a phone of its category is flagged in its word. Its correct take "
        "is the same word without the error, and counts as flagged if that category or that "
        "position is. A refusal counts against both. No voice here was trained on, and no word "
        "here carried a synthetic error in training. Half of the synthetic texts are a word "
        "alone. Piper's john is said to be fine-tuned from kristin, and Kokoro's voices share one "
        "network; the model card lists the training voices. A swap changes one phone in the "
        "prompt of a real recording.",
        f"The exception is that held-out words allow only {short} swaps. The rest of those are in "
        "other words, as far as the recordings have any. The learners often say th much like s and "
        "the experts pass it, so their s→th swaps are not all clean errors.",
        error_table("Native and synthetic", synthetic + natives, by()),
        error_table("Synthesised", synthetic, by("Piper", "Kokoro") | lengths),
        error_table("Prompt swaps", swapped, by("native", "learner")),
        "An added sound, or a lost final s or z, is caught only by a flag on that very phone.",
        error_table("Added or dropped", edits, edited),
        f"The substitute or the omission is named for {len(named):,} of these "
        f"{len(synthetic + swapped):,} errors, and correctly in {np.mean(named):.1%} of those.",
    ]


def native_parts(natives, other_sentences):
    speakers, prompted, free, splices = zip(*natives, strict=True)
    rows = []
    for kind in ("all", *DYSFLUENCIES):
        own = [
            (speaker, [e.kind == spliced for e in events if e.start_s < stop and e.end_s > start])
            for speaker, each in zip(speakers, splices, strict=True)
            for spliced, ((first, last), events) in each.items()
            for start, stop in [(first - 0.2, last + 0.2)]
            if kind in ("all", spliced)
        ]
        who, near = zip(*own, strict=True)
        found = rate(f"{kind}: found", who, list(map(bool, near)))
        rows.append([kind, str(len(own)), found, rate(f"{kind}: named", who, list(map(any, near)))])
    untouched = [
        [
            label,
            rate(
                f"natives {label}: flagged",
                speakers,
                [one.issues for one in own],
                [len(phones_of(one)) for one in own],
            ),
            rate(f"natives {label}: dysfluent", speakers, [one.fluency.dysfluent for one in own]),
        ]
        for label, own in (("with the prompt", prompted), ("without", free))
    ]
    counts = defaultdict(lambda: np.zeros(2))
    for speaker, one in zip(speakers, prompted, strict=True):
        counts[speaker] += one.issues, len(phones_of(one))
    by_speaker = ", ".join(f"{share:.1%}" for share in sorted(a / b for a, b in counts.values()))
    refused = {name: f"{sum(own)} of {len(own)}" for name, own in other_sentences.items()}
    return [
        Heading("Native speech and fluency"),
        f"{len(natives)} correctly read LibriSpeech recordings of {len(set(speakers))} speakers.",
        Table(["Untouched", "Phones flagged", "Called dysfluent"], untouched),
        f"With the prompt, the speakers have {by_speaker} of their phones flagged.",
        "Each recording then gets two of four dysfluencies in turn: a word or its first two "
        "sounds 1 to 3 more times, a sound held 0.5 to 1 s longer, or 0.5 to 2 s of silence "
        "before or inside a word. One is found if an event lies within 0.2 s of it. The places "
        "come from the product's own alignment. The fluency model learned from such splices in "
        "other speakers, and they are cleaner than real stuttering.",
        Table(["Spliced in", "Cases", "Found", "Found as that kind"], rows),
        f"Given another recording's prompt, {refused['native']} native and {refused['learner']} "
        "learner recordings are refused.",
    ]


def backend_parts(rows, flags, same):
    def same_flags(backend):
        both = [(own["sim"], own[backend]) for _, own in rows if own[backend]]
        pairs = (zip(*map(phones_of, own), strict=True) for own in both)
        return np.array([a.flagged == b.flagged for own in pairs for a, b in own])

    def agreeing(precision):
        both = flags["fp32"].keys() & flags[precision].keys()
        return np.concatenate([np.equal(flags["fp32"][k], flags[precision][k]) for k in both])

    pairs = {
        **{f"{backend} and sim": same_flags(backend) for backend in ("cpu", "dense")},
        **{f"wav2vec 2.0 in {p} and fp32": agreeing(p) for p in flags if p != "fp32"},
    }
    FIGURES.update({name: own.mean() for name, own in pairs.items()})
    return [
        Heading("Backends"),
        f"lava gives exactly sim's analysis for {sum(same)} of {len(same)} recordings.",
        Table(
            ["", "Phones", "Same flag"],
            [[name, f"{len(own):,}", f"{own.mean():.2%}"] for name, own in pairs.items()],
        ),
    ]


def write(measured, name, title, more):
    FIGURES.clear()
    rows, refused = measured.scored_learners()
    parts = [
        Heading(title, 1),
        f"Measured with the front end {measured.front_end} and its integer scorer, on sim unless "
        "a row says otherwise, on recordings that nothing was trained on; settings come from "
        "training data. The same speakers were used to evaluate earlier scorers, whose errors "
        "were inspected. Brackets hold 95% intervals from resampling speakers. No speaker is a "
        "patient, so none of this is clinical evidence. benchmarks/speech/report.py writes this "
        "page.",
        *learner_parts(rows, refused),
        *sentence_parts(rows),
        *(category_parts(rows) if measured.front_end == "wav2vec" else []),
        *error_parts(measured.synthetic_errors(), *measured.swapped_errors()),
        *native_parts(measured.scored_natives(), measured.other_sentences()),
        *backend_parts(rows, *measured.agreement()),
        *energy_parts(rows),
        *more,
    ]
    write_markdown(parts, RESULTS / f"{name}.md")
    rounded = {label: round(float(value), 4) for label, value in FIGURES.items()}
    (RESULTS / f"{name}.json").write_text(json.dumps(rounded, indent=2, ensure_ascii=False) + "\n")


def write_spiking(measured):
    row = measured.natives[0]
    profile = api.profile_speech(measured.analyser, row.audio, row.text, lava_tokens=0)
    every_view = [
        *per_second_parts(profile.per_second),
        f"That is for the first of the native recordings, of {profile.duration_s:g} s.",
    ]
    write(measured, "speech-spiking", "Speech scoring on spikes, from the sound up", every_view)


def main(data, work, scorer=None):
    wav2vec, trade_off = Measurements(data, work), []
    with wav2vec.analyser:
        if scorer:
            spiking = Measurements(data, work, scorer)
            with spiking.analyser:
                write_spiking(spiking)
            trade_off = trade_off_parts(*(one.scored_learners()[0] for one in (wav2vec, spiking)))
        write(wav2vec, "speech", "Speech scoring", trade_off)


if __name__ == "__main__":
    main(*sys.argv[1:])
