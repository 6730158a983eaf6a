"""Measures the calculator, and rewrites reports/calculator.*.

    python -m benchmarks.calculator.report [--speed]

It needs what training.py does, and the benchmarks group. A first run takes 20 minutes.
With --speed only the timings are taken again. All times are CPU time on one thread.
"""

import hashlib
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from threadpoolctl import threadpool_limits

from benchmarks.calculator import data as speech
from benchmarks.calculator import training
from benchmarks.calculator.data import (
    OTHER_TAKES,
    RATE,
    TEST_TAKES,
    TEST_VOICES,
    Data,
    Said,
    digit_strings,
)
from benchmarks.calculator.page import report
from benchmarks.common import RESULTS, record
from spikevox_neuro.apps.audio.decoding import resampled
from spikevox_neuro.apps.calculator import grammar
from spikevox_neuro.apps.calculator.adaptation import Utterance, adapt
from spikevox_neuro.apps.calculator.answers import answer_to, hear
from spikevox_neuro.apps.calculator.calculator import Calculator
from spikevox_neuro.apps.calculator.conversation import Conversation
from spikevox_neuro.apps.calculator.features import cepstra_of
from spikevox_neuro.apps.calculator.grammar import Words
from spikevox_neuro.apps.calculator.hmm import BUNDLED, WordModels, bundled_hmms
from spikevox_neuro.apps.calculator.recogniser import Recogniser
from spikevox_neuro.apps.store.database import Database
from spikevox_neuro.reporting.document import write_markdown

COUNTS = (0, 25, 50, 75)
DRAWS = 2
LAST_ANSWER = 1.0


def examples_of(said: list[Said]) -> list[Utterance]:
    return [Utterance(cepstra_of(sound), words) for sound, words in said]


def tested(
    start: WordModels, adaptation: list[Utterance], tests: list[Utterance]
) -> dict[str, float]:
    """A rejected recording counts as all its words deleted."""
    recogniser, errors, right, rejected = Recogniser(adapt(start, adaptation), {}), 0, 0, 0
    for test in tests:
        words, answer = hear(recogniser, test.cepstra, LAST_ANSWER)
        errors, rejected = errors + Levenshtein.distance(words, test.words), rejected + (not words)
        right += answer.result is not None and (
            answer.result == answer_to(test.words, {}, LAST_ANSWER).result
        )
    return {
        "word_error": errors / sum(len(test.words) for test in tests),
        "right_answers": right / len(tests),
        "rejected": rejected / len(tests),
    }


def mean_of(runs: list[dict[str, float]]) -> dict[str, float]:
    return {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}


def models_without(data: Data, *speakers: str) -> WordModels:
    """Kept in the cache for as long as the bundled models stay the same."""
    stamp = hashlib.sha256(BUNDLED.read_bytes()).hexdigest()[:8]
    path = data.cache / f"{stamp}-without-{'-'.join(speakers)}.npz"
    if not path.exists():
        training.save_models(training.trained_without(data, *speakers), path)
    return bundled_hmms(path)


def digits(data: Data) -> dict[str, dict[str, list[dict[str, float]]]]:
    """By condition and speaker, one result for each of COUNTS."""
    random = np.random.default_rng(0)
    conditions = {
        "clean": lambda sound: sound,
        "slowed 1.5×": lambda sound: speech.slowed(sound, 1.5),
        "white noise, 20 dB": lambda sound: speech.noisy(sound, 20, random),
        "white noise, 10 dB": lambda sound: speech.noisy(sound, 10, random),
        "clean, no real digits in training": lambda sound: sound,
    }
    found: dict = {name: {} for name in conditions}
    for speaker, takes in data.digits().items():
        for name, change in conditions.items():
            everyone = [*data.digits(), training.LEARNERS]
            start = models_without(data, *(everyone if "no real" in name else [speaker]))
            runs = []
            for draw in range(DRAWS):
                adaptation, tests = (
                    examples_of([(change(s), w) for s, w in digit_strings(takes, part, 100 + draw)])
                    for part in (OTHER_TAKES, TEST_TAKES)
                )
                runs.append([tested(start, adaptation[:count], tests) for count in COUNTS])
            found[name][speaker] = [mean_of(list(same)) for same in zip(*runs, strict=True)]
    return found


def untaught_words(data: Data) -> dict[str, list[float]]:
    """Word error before and after 25 utterances that hold none of the words tested."""
    runs = []
    for speaker, takes in data.digits().items():
        halves = [{k: v for k, v in takes.items() if k[0] // 5 == half} for half in (0, 1)]
        for taught, asked in (halves, halves[::-1]):
            adaptation = examples_of(digit_strings(taught, OTHER_TAKES, 100)[:25])
            tests = examples_of([s for n in range(3) for s in digit_strings(asked, TEST_TAKES, n)])
            start = models_without(data, speaker)
            runs.append([tested(start, own, tests)["word_error"] for own in ([], adaptation)])
    found = {"FSDD: five digits taught, the other five tested": np.mean(runs, axis=0).tolist()}
    strings = [words for _, words in digit_strings(takes, OTHER_TAKES, 100)[:25]]
    for voice in TEST_VOICES:
        adaptation = examples_of(data.spoken(voice, "digits", strings))
        tests = examples_of(data.calculations(voice))
        found[f"{voice}: digits taught, expressions tested"] = [
            tested(bundled_hmms(), own, tests)["word_error"] for own in ([], adaptation)
        ]
    return found


def expressions_in(data: Data, voice: str, snr_db: float | None = None) -> list[dict[str, float]]:
    random = np.random.default_rng(0)
    adaptation, tests = (
        examples_of([(speech.noisy(s, snr_db, random) if snr_db else s, w) for s, w in said])
        for said in (data.enrolment(voice), data.calculations(voice))
    )
    return [tested(bundled_hmms(), adaptation[:count], tests) for count in COUNTS]


def expressions(data: Data) -> dict[str, list[dict[str, float]]]:
    found = {voice: expressions_in(data, voice) for voice in TEST_VOICES}
    return found | {
        f"{TEST_VOICES[0]}, white noise, 20 dB": expressions_in(data, TEST_VOICES[0], 20)
    }


def children(data: Data) -> dict[str, float]:
    strings = examples_of(data.learners_digits("dev"))
    return {"strings": len(strings), **tested(bundled_hmms(), [], strings)}


def commands(data: Data) -> dict[str, list[float]]:
    """The share of "yes", "no", "cancel" and "practice" recognised, before and after 25."""
    found = {}
    for voice in TEST_VOICES:
        adaptation, tests = (
            examples_of(data.enrolment(voice)[:25]),
            examples_of(data.commands(voice)),
        )
        recognisers = [Recogniser(adapt(bundled_hmms(), own), {}) for own in ([], adaptation)]
        found[voice] = [
            float(np.mean([hear(one, test.cepstra)[0] == test.words for test in tests]))
            for one in recognisers
        ]
    return found


def false_answers(data: Data) -> dict[str, dict[str, int]]:
    random, talk = np.random.default_rng(0), data.out_of_grammar("dev")
    hush = [random.normal(0, 1e-4, RATE * seconds) for seconds in range(1, 11)]
    sounds = {
        "silence and steady noise": [np.zeros(RATE, np.float32)]
        + [speech.noisy(s, -db, random, p) for s in hush for db in (0, 50) for p in (0, 0.9, 0.99)],
        "read sentences (LibriSpeech, speechocean762)": talk,
        "their first 1.5 seconds": [sound[: 3 * RATE // 2] for sound in talk],
        "sentences in the user's own voice (synthetic)": data.sentences(TEST_VOICES[0]),
    }
    adaptation = examples_of(data.enrolment(TEST_VOICES[0])[:25])
    users = {"before": [], "after": adaptation}
    recognisers = {name: Recogniser(adapt(bundled_hmms(), own), {}) for name, own in users.items()}
    found = {}
    for name, group in sounds.items():
        cepstra = [cepstra_of(sound) for sound in group]
        found[name] = {"recordings": len(group)} | {
            when: sum(hear(recogniser, c)[1].result is not None for c in cepstra)
            for when, recogniser in recognisers.items()
        }
    return found


def cpu_s(job, rounds: int = 3) -> float:
    times = []
    for _ in range(rounds):
        began = time.process_time()
        job()
        times.append(time.process_time() - began)
    return float(np.median(times))


def live(user: Calculator, tests: list[Said]) -> dict[str, float]:
    """One stream with a second between expressions, fed in tenths of a second."""
    conversation, piece = Conversation(user, RATE), RATE // 10
    began, seconds, right, delays = time.process_time(), 0.0, 0, []
    for sound, words in tests:
        end = np.flatnonzero(np.abs(sound) > 0.01 * np.abs(sound).max())[-1]
        sound = np.pad(sound, (0, RATE))
        for start in range(0, len(sound), piece):
            for reply in conversation.feed(sound[start : start + piece]):
                if reply.answer:
                    right += reply.answer.words == " ".join(words).split()
                    delays.append((start + piece - end) / RATE)
        seconds += len(sound) / RATE
    return {
        "times_real": seconds / (time.process_time() - began),
        "right_words": right / len(tests),
        "median_delay_s": float(np.median(delays)),
    }


def speed(data: Data, home: Path) -> dict[str, object]:
    adaptation, tests = data.enrolment(TEST_VOICES[0]), data.calculations(TEST_VOICES[0])[:40]
    seconds, retraining = sum(len(sound) for sound, _ in tests) / RATE, {}
    for count in (25, 75, 300):
        user = Calculator(f"user {count}", Database(home))
        user.teach(examples_of((adaptation * 4)[: count - 1]))
        text = " ".join(adaptation[0][1])
        took = cpu_s(lambda u=user, t=text: (u.learn(adaptation[0][0], t), u.recogniser()))
        retraining["a full profile" if count == 300 else f"{count} utterances"] = took
    user = Calculator("user 25", Database(home))
    answers = [user.recognize(sound) for sound, _ in tests]
    first = [tuple(Calculator().recognize(sound).words) for sound, _ in tests]
    peer_s, peers = pocketsphinx_s([sound for sound, _ in tests])
    said = [tuple(" ".join(words).split()) for _, words in tests]
    return {
        "file_times_real": seconds / cpu_s(lambda: [user.recognize(sound) for sound, _ in tests]),
        "pocketsphinx_times_real": seconds / peer_s,
        "word_error": {
            name: sum(map(Levenshtein.distance, heard, said, strict=True)) / sum(map(len, said))
            for name, heard in {
                "before": first,
                "after": [tuple(answer.words) for answer in answers],
                "pocketsphinx": peers,
            }.items()
        },
        "live": live(user, tests),
        "retraining_s": retraining,
        "operations_per_s": sum(answer.operations for answer in answers) / seconds,
        "energy_pj_per_s": sum(answer.energy_pj for answer in answers) / seconds,
    }


def pocketsphinx_s(sounds: list[np.ndarray]) -> tuple[float, list[Words]]:
    """Its bundled English model under the same grammar, given 16 kHz samples."""
    import pocketsphinx

    decoder = pocketsphinx.Decoder(lm=None, loglevel="FATAL")
    for word in grammar.WORDS:
        if not decoder.lookup_word(word.replace(" ", "_")):
            parts = speech.UNLISTED.get(word, word).split()
            decoder.add_word(word.replace(" ", "_"), " ".join(map(decoder.lookup_word, parts)))
    arcs = grammar.arcs({})
    states = list(dict.fromkeys(state for source, _, to in arcs for state in (source, to)))
    steps = [(states.index(a), states.index(b), 1.0, w.replace(" ", "_")) for a, w, b in arcs]
    decoder.add_fsg("calculator", decoder.create_fsg("calculator", 0, 0, steps))
    decoder.activate_search("calculator")
    raw = [(resampled(sound, RATE).clip(-1, 1) * 32767).astype("<i2").tobytes() for sound in sounds]

    def decoded(sound: bytes) -> Words:
        decoder.start_utt()
        decoder.process_raw(sound, full_utt=True)
        decoder.end_utt()
        return tuple(best.hypstr.replace("_", " ").split()) if (best := decoder.hyp()) else ()

    heard: list[Words] = []
    return cpu_s(lambda: heard.extend(map(decoded, raw)), 1), heard


def write_report() -> None:
    written = json.loads((RESULTS / "calculator.json").read_text())
    write_markdown(report(written), RESULTS / "calculator.md")


if __name__ == "__main__":
    threadpool_limits(1)
    data = Data()
    if "--speed" in sys.argv:
        results = json.loads((RESULTS / "calculator.json").read_text())
        del results["machine"]
    else:
        results = {"utterances": COUNTS, "draws": DRAWS}
        for measure in (digits, children, expressions, commands, untaught_words, false_answers):
            results[measure.__name__] = measure(data)
    with tempfile.TemporaryDirectory() as home:
        results["speed"] = speed(data, Path(home))
    record("calculator", results)
    write_report()
