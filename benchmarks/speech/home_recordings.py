"""Writes reports/speech-home.md: readings as people make them, partial, short or noisy.

Usage: python -m benchmarks.speech.home_recordings DATA WORK
These are as for benchmarks.speech.report, and DATA also holds `fsdd` and `als`.
"""

import csv
import sys
from contextlib import suppress

import numpy as np

from benchmarks.common import RESULTS
from benchmarks.speech import cases
from benchmarks.speech.experts import phones_of
from benchmarks.speech.intervals import rate
from benchmarks.speech.measurements import Measurements, stage
from benchmarks.speech.report import error_table
from spikevox_neuro import api
from spikevox_neuro.apps.audio.decoding import RATE, decode
from spikevox_neuro.apps.speech.prompt import Prompt
from spikevox_neuro.apps.speech.training import augmentation
from spikevox_neuro.apps.speech.validation import require_sound
from spikevox_neuro.apps.speech.variants import are_sounds
from spikevox_neuro.apps.speech.wav2vec.model import best_precision
from spikevox_neuro.reporting.document import Heading, Table, write_markdown

DIGITS = "zero one two three four five six seven eight nine"
TALK_WORDS, TALK_DB, SILENCE_S, SHORT_S, DIGIT_TAKES = 3, 10, 10, 2.5, 20


def analysed(measured, name, samples, text):
    """None if the recording is refused."""
    prompt = Prompt.of(text, "rhotic")
    with suppress(api.InputError):
        require_sound(samples, are_sounds(prompt))
        return measured.analysis(measured.heard(name, lambda: samples), prompt)


@stage
def changed_prompts(measured):
    """By kind: a speaker, an analysis, and the indices of the words that were not read."""
    found, rows = {}, measured.natives
    for row, other in zip(rows, [*rows[17:], *rows[:17]], strict=True):
        words, more = row.text.split(), other.text.split()
        middle, longest = len(words) // 2, max(more, key=len)
        prompts = {
            "read whole": (words, []),
            "stops early": (words + more, range(len(words), len(words) + len(more))),
            "skips a word": ([*words[:middle], longest, *words[middle:]], [middle]),
        }
        if len(words) > 3 * TALK_WORDS:
            prompts["other talk before and after"] = words[TALK_WORDS:-TALK_WORDS], []
        for kind, (text, unread) in prompts.items():
            result = measured.analysis(measured.heard_row(row), Prompt.of(" ".join(text), "rhotic"))
            found.setdefault(kind, []).append((row.fields["speaker"], result, list(unread)))
    return found


@stage
def changed_sound(measured):
    found, rows = {}, measured.natives[::2]
    for row, other in zip(rows, [*rows[9:], *rows[:9]], strict=True):
        samples = decode(row.audio)
        plain = measured.analysis(measured.heard_row(row), Prompt.of(row.text, "rhotic"))
        cut = round(plain.words[len(plain.words) // 2].start_s * RATE)
        sounds = {
            "at 8 kHz": augmentation.at_8_khz(samples),
            f"a voice {TALK_DB} dB behind": augmentation.with_talk(
                samples, decode(other.audio), TALK_DB
            ),
            f"{SILENCE_S} s of silence inside": np.insert(samples, cut, np.zeros(SILENCE_S * RATE)),
        }
        for kind, sound in sounds.items():
            result = analysed(measured, f"{row.audio.stem} {kind}", sound, row.text)
            found.setdefault(kind, []).append((row.fields["speaker"], result, []))
    return found


@stage
def short_takes(measured):
    def rows_of(corpus):
        with (measured.data / corpus / "manifest.csv").open() as file:
            return [
                row | {"path": measured.data / corpus / row["file"]} for row in csv.DictReader(file)
            ]

    def take(row, text):
        samples = decode(row["path"])[: round(SHORT_S * RATE)]
        return row["speaker"], analysed(measured, row["path"].stem, samples, text), []

    digits = [row for row in rows_of("fsdd") if int(row["take"]) < DIGIT_TAKES]
    vowels = [row for row in rows_of("als") if row["label"] != "ALS"]
    right, other = {"vowel_a": "ah", "vowel_i": "ee"}, {"vowel_a": "ee", "vowel_i": "ah"}
    return {
        "a digit at 8 kHz": [take(row, DIGITS.split()[int(row["digit"])]) for row in digits],
        "a held ah or ee": [take(row, right[row["task"]]) for row in vowels],
        "the same, prompted as the other": [take(row, other[row["task"]]) for row in vowels],
    }


@stage
def swapped_natives(measured):
    found = {kind: [] for kind in [*cases.KINDS, *cases.EDITS]}
    measured.swap(measured.natives, found, held_out=True)
    return [one for own in found.values() for one in own]


def row_of(kind, takes):
    everyone, results, _ = zip(*takes, strict=True)
    speakers, scored, unread = zip(*(take for take in takes if take[1]), strict=True)
    columns = {
        "unread": [
            [at for at, word in enumerate(one.words) if word.omitted] == own
            for one, own in zip(scored, unread, strict=True)
        ],
        "detected": [any(c.status == "detected" for c in a.categories.values()) for a in scored],
        "dysfluent": [one.fluency.dysfluent for one in scored],
        "noisy": [any(note.kind == "noise" for note in one.notes) for one in scored],
    }
    assessed = [sum(phone.assessed for phone in phones_of(one)) for one in scored]
    figures = [
        rate(f"{kind}: refused", everyone, [one is None for one in results]),
        rate(f"{kind}: flagged", speakers, [one.issues for one in scored], assessed),
        *(rate(f"{kind}: {name}", speakers, own) for name, own in columns.items()),
    ]
    return [kind, str(len(takes)), *(figure.partition(" ")[0] for figure in figures)]


def main():
    measured = Measurements(*sys.argv[1:])
    with measured.analyser:
        kinds = changed_prompts(measured) | changed_sound(measured) | short_takes(measured)
        swapped = swapped_natives(measured)
    header = ["", "Takes", "Refused", "Phones flagged", "Unread words exact"]
    header += ["A category detected", "Dysfluent", "Called noisy"]
    groups = {"the six kinds of error": lambda one: one.kind in cases.KINDS}
    groups |= {k: lambda one, k=k: one.kind == k for k in [*cases.KINDS, *cases.EDITS]}
    parts = [
        Heading("Recordings as people make them", 1),
        "Measured with spikevox-scorer on sim and wav2vec 2.0 in "
        f"{best_precision()}, on recordings that nothing was trained on. "
        "benchmarks/speech/home_recordings.py writes this page.",
        Heading("Partial, narrow, noisy and short"),
        "Every take is correct speech, but for the last row. The first rows are LibriSpeech "
        "recordings of five native readers: with another sentence after their prompt, a word put "
        f"into it, or {TALK_WORDS} words cut from each of its ends; then with their sound changed. "
        f"The digits are the first {DIGIT_TAKES} takes in the Free Spoken Digit Dataset, by five "
        "men, several with foreign accents; their last two takes chose the padding of short "
        f"recordings. The vowels are up to {SHORT_S} s from the healthy speakers of the Minsk2020 "
        "database, who do not speak English in it. The columns after Refused count only the takes "
        "that were scored.",
        Table(header, [row_of(kind, takes) for kind, takes in kinds.items()]),
        Heading("Wrong, added and dropped sounds"),
        "One phone in the prompt of a native recording is changed, removed or added, as in the "
        "speech report. An added sound, or a lost final s or z, is caught only by a flag on that "
        "very phone. Brackets hold 95% intervals from resampling speakers.",
        error_table("Prompt swaps", swapped, groups),
    ]
    write_markdown(parts, RESULTS / "speech-home.md")


if __name__ == "__main__":
    main()
