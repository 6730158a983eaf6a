"""The measurements behind the speech reports. Each stage is kept in the work folder."""

import pickle
from contextlib import suppress
from functools import cache, wraps
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np

from benchmarks.speech import cases
from spikevox_neuro import api
from spikevox_neuro.apps.audio.bandwidth import bandwidth_hz
from spikevox_neuro.apps.audio.decoding import RATE, decode
from spikevox_neuro.apps.audio.manifest import good_rows
from spikevox_neuro.apps.speech.analyser import Analyser
from spikevox_neuro.apps.speech.evidence import Acoustics
from spikevox_neuro.apps.speech.fluency import KINDS as DYSFLUENCIES
from spikevox_neuro.apps.speech.prompt import Prompt
from spikevox_neuro.apps.speech.training import corpus, splicing
from spikevox_neuro.apps.speech.training.phone_errors import is_held_out
from spikevox_neuro.apps.speech.training.voices import KokoroSpeaker, PiperSpeaker
from spikevox_neuro.apps.speech.wav2vec.encoding import Encoding, encode
from spikevox_neuro.apps.speech.wav2vec.model import best_precision

EACH_KIND, SEED = 100, 4
TEST_VOICES = {
    "en_US-john-medium": ("rhotic", 36),
    "en_US-kristin-medium": ("rhotic", 36),
    "en_GB-cori-high": ("non-rhotic", 10),
    **dict.fromkeys(("af_sarah", "af_river", "am_eric"), ("rhotic", 6)),
}
"""Each voice's accent, and its number of each kind's errors. Training uses none of them."""
RELEASED_VOICE = "en_US-kristin-medium"
"""The scorers of release 0.3, which have two outputs, were trained on it."""


class Heard(NamedTuple):
    acoustics: Acoustics
    bandwidth_hz: int


def stage(measure):
    @wraps(measure)
    def kept(self):
        path = self.work / "report" / f"{self.front_end}-{measure.__name__}.pickle"
        if not path.exists():
            print(f"Measuring {measure.__name__}.", flush=True)
            path.write_bytes(pickle.dumps(measure(self)))
        return pickle.loads(path.read_bytes())

    return cache(kept)


class Measurements:
    def __init__(self, data, work, scorer=None):
        self.data, self.work, self.analyser = Path(data), Path(work), Analyser(scorer)
        self.front_end = self.analyser.front_end
        self._frames = self.work / "report" / "frames"
        self._frames.mkdir(parents=True, exist_ok=True)
        self.learners = good_rows(self.data / "speechocean762" / "dev.jsonl")
        natives = good_rows(self.data / "librispeech" / "manifest.jsonl")
        self.natives = [row for row in natives if row.fields["use"] == "dev"]

    def heard(self, name, sound, backend="sim"):
        """Only wav2vec 2.0's encodings are worth keeping."""
        front_end, path = self.analyser.front_end_on(backend), self._frames / f"{name}.npz"
        if self.front_end == "spiking":
            samples = sound()
            return Heard(front_end(samples), bandwidth_hz(samples))
        if not path.exists():
            samples = sound()
            arrays = vars(encode(front_end.model, samples))
            np.savez(path, bandwidth_hz=bandwidth_hz(samples), **arrays)
        with np.load(path) as stored:
            arrays = dict(stored)
        bandwidth = int(arrays.pop("bandwidth_hz"))
        return Heard(front_end.heads.acoustics(Encoding(**arrays)), bandwidth)

    def heard_row(self, row, backend="sim"):
        return self.heard(row.audio.stem, lambda: decode(row.audio), backend)

    def heard_take(self, name, voice, symbols):
        """Piper cannot be seeded, so a take is kept, and both front ends hear the same one."""
        name += f"-{crc32(symbols.encode()):x}"
        if not (path := self._frames / f"{name}.npy").exists():
            np.save(path, np.pad(voice.say(symbols), 2000))
        return self.heard(name, lambda: np.load(path))

    def utterance(self, heard, prompt, accent="rhotic", backend="sim"):
        return self.analyser.utterance(heard.acoustics, prompt, accent, heard.bandwidth_hz, backend)

    def on_backend(self, row, backend, utterance):
        """The analysis, or None. wav2vec 2.0's `utterance` serves every backend."""
        with suppress(api.InputError):
            if self.front_end == "spiking" and backend != "sim":
                prompt = Prompt.of(row.text, "rhotic", row.words)
                utterance = self.utterance(self.heard_row(row, backend), prompt, backend=backend)
            return self.analyser.score(utterance, backend).analysis

    def analysis(self, heard, prompt, accent="rhotic"):
        """None if the recording is refused."""
        with suppress(api.InputError):
            return self.analyser.score(self.utterance(heard, prompt, accent)).analysis

    @stage
    def scored_learners(self):
        """For each row, the analysis by each method; and the refusals."""
        literal = Analyser(self._literal_model()) if self.front_end == "wav2vec" else None
        found, refused = [], []
        for row in self.learners:
            heard, prompt = self.heard_row(row), Prompt.of(row.text, "rhotic", row.words)
            try:
                utterance = self.utterance(heard, prompt)
            except api.InputError as error:
                refused.append((row.fields["id"], str(error)))
                continue
            own = {b: self.on_backend(row, b, utterance) for b in ("sim", "cpu", "dense")}
            own["literal"] = literal and literal.score(utterance).analysis
            own["dictionary"] = self.analysis(heard, Prompt.of(row.text, "rhotic"))
            found.append((row.fields, own))
        return found, refused

    def _literal_model(self):
        path = self.work / "report" / "spikegpt-384.h5"
        if not path.exists():
            text = path.with_suffix(".txt")
            text.write_text("\n".join(corpus.sentences(self.data)[::30]))
            recipe = api.Recipe(architecture="spikegpt", width=384, layers=1)
            api.train(text, path, recipe)
        return path

    def synthetic_takes(self):
        """Each voice and its accent, a text, its word's index and error, and both takes."""
        lines = corpus.sentences(self.data, "valid")
        for seed, (name, (accent, count)) in enumerate(TEST_VOICES.items()):
            if name == RELEASED_VOICE and self.analyser.pool.model.config.outputs == 2:
                continue
            piper = name.startswith("en_")
            voice = PiperSpeaker(name) if piper else KokoroSpeaker(self.data / "kokoro", name)
            for place, kind in enumerate([*cases.KINDS, cases.EDITS[0]]):
                random = np.random.default_rng([SEED, seed, place])
                made = islice(cases.synthetic_errors(voice, lines, kind, random), count)
                for number, (text, index, error, *symbols) in enumerate(made):
                    takes = [
                        self.heard_take(f"{name}-{place}-{number}-{take}", voice, own)
                        for take, own in enumerate(symbols)
                    ]
                    yield name, accent, text, index, error, takes

    @stage
    def synthetic_errors(self):
        found = []
        for name, accent, text, index, error, takes in self.synthetic_takes():
            results = [self.analysis(take, Prompt.of(text, accent), accent) for take in takes]
            words = [result and result.words[index] for result in results]
            found.append(cases.outcome(error, name, len(text.split()) == 1, *words))
        return found

    @stage
    def swapped_errors(self):
        """In held-out words; and then in others, for the kinds that those leave short."""
        found = {kind: [] for kind in [*cases.KINDS, *cases.EDITS]}
        order = np.random.default_rng(SEED).permutation(len(self.learners))
        rows = [*self.natives, *(self.learners[at] for at in order)]
        self.swap(rows, found, held_out=True)
        unseen = {kind: len(own) for kind, own in found.items()}
        self.swap(rows, found, held_out=False)
        return [one for own in found.values() for one in own], unseen

    def swap(self, rows, found, held_out):
        """Adds to each kind's outcomes, with one swap for each faultless word."""
        random = np.random.default_rng(SEED)
        for row in rows:
            wanted = [kind for kind, own in found.items() if len(own) < EACH_KIND]
            if not wanted:
                break
            heard, prompt = self.heard_row(row), Prompt.of(row.text, "rhotic", row.words)
            if not (correct := self.analysis(heard, prompt)):
                continue
            forms = [tuple(phone.phone for phone in word.phones) for word in correct.words]
            right = [not word.guessed for word in correct.words]
            if row.words:
                right = [min(word["phone_scores"]) == 2 for word in row.fields["words"]]
            right = [
                is_right and is_held_out(word.text) == held_out
                for is_right, word in zip(right, prompt.words, strict=True)
            ]
            for kind in wanted:
                options = list(cases.swapped_prompts(prompt, forms, right, kind))
                each = {options[at][1]: options[at] for at in random.permutation(len(options))}
                for swapped, index, error in islice(each.values(), 3):
                    result = self.analysis(heard, swapped)
                    speaker = ("learner " if row.words else "native ") + row.fields["speaker"]
                    words = result and result.words[index], correct.words[index]
                    found[kind].append(cases.outcome(error, speaker, False, *words))

    @stage
    def scored_natives(self):
        """Each recording's speaker, its analyses with and without the prompt, and its splices."""
        found = []
        for number, row in enumerate(self.natives):
            heard, prompt = self.heard_row(row), Prompt.of(row.text, "rhotic")
            plain, samples, splices = self.analysis(heard, prompt), decode(row.audio), {}
            utterance = self.utterance(heard, prompt)
            inner = range(1, len(utterance.read) - 1)
            for place, kind in [*enumerate(DYSFLUENCIES)][number % 2 :: 2]:
                random = np.random.default_rng([SEED, number, place])
                if made := splicing.splice(samples, utterance, inner, kind, random):
                    sound, (span,) = splicing.spliced(samples, [made])
                    result = self.analysis(
                        self.heard(f"{row.audio.stem}-{crc32(sound):x}", lambda s=sound: s), prompt
                    )
                    splices[kind] = np.divide(span, RATE), result.fluency.events if result else []
            found.append((row.fields["speaker"], plain, self.analysis(heard, None), splices))
        return found

    @stage
    def other_sentences(self):
        """Whether each recording is refused when given another one's prompt."""
        found = {}
        for name, rows in (("native", self.natives), ("learner", self.learners[::4])):
            pairs = zip(rows, [*rows[7:], *rows[:7]], strict=True)
            found[name] = [
                self.analysis(self.heard_row(row), Prompt.of(other.text, "rhotic")) is None
                for row, other in pairs
                if row.text != other.text
            ]
        return found

    @stage
    def agreement(self):
        """Flags in each precision, and scores on sim and lava, for every twentieth learner."""
        rows, flags, is_wav2vec = self.learners[::20], {}, self.front_end == "wav2vec"
        for precision in dict.fromkeys(["fp32", "int8", best_precision()] * is_wav2vec):
            with Analyser(precision=precision) as analyser:
                flags[precision] = {}
                for row in rows:
                    with suppress(api.InputError):
                        result = analyser.analyze(row.audio, row.text, words=row.words)
                        own = [phone.flagged for word in result.words for phone in word.phones]
                        flags[precision][row.line] = own
        same = []
        for row in rows:
            with suppress(api.InputError):
                prompt = Prompt.of(row.text, "rhotic", row.words)
                utterance = self.utterance(self.heard_row(row), prompt)
                sim, lava = (self.on_backend(row, b, utterance) for b in ("sim", "lava"))
                same.append(sim == lava.model_copy(update={"backend": "sim"}))
        return flags, same
