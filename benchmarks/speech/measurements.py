"""The measurements behind reports/speech.md. Each stage is kept in the work folder."""

import pickle
from contextlib import suppress
from functools import cache, wraps
from itertools import islice

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from benchmarks.speech import cases
from spikevox_neuro import api
from spikevox_neuro.apps.audio.decoding import RATE, decode
from spikevox_neuro.apps.audio.manifest import good_rows
from spikevox_neuro.apps.audio.voice import Voice
from spikevox_neuro.apps.speech.analyser import Analyser
from spikevox_neuro.apps.speech.fluency import KINDS as DYSFLUENCIES
from spikevox_neuro.apps.speech.prompt import Prompt
from spikevox_neuro.apps.speech.scoring import TrainedScorer
from spikevox_neuro.apps.speech.training import corpus, rebuild, splicing
from spikevox_neuro.apps.speech.training.examples import examples_of
from spikevox_neuro.apps.speech.training.phone_errors import is_held_out
from spikevox_neuro.apps.speech.wav2vec.encoding import Encoding, encode

EACH_KIND, SEED = 100, 4
TEST_VOICES = {"en_US-john-medium": ("rhotic", 70), "en_GB-cori-high": ("non-rhotic", 30)}
"""Each voice's accent, and its share of each kind's errors. Training used none of them."""


def stage(measure):
    @wraps(measure)
    def kept(self):
        path = self.work / "report" / f"{measure.__name__}.pickle"
        if not path.exists():
            print(f"Measuring {measure.__name__}.", flush=True)
            path.write_bytes(pickle.dumps(measure(self)))
        return pickle.loads(path.read_bytes())

    return cache(kept)


class Measurements:
    def __init__(self, data, work):
        self.data, self.work, self.analyser = data, work, Analyser()
        (work / "report" / "frames").mkdir(parents=True, exist_ok=True)
        self.learners = good_rows(data / "speechocean762" / "dev.jsonl")
        natives = good_rows(data / "librispeech" / "manifest.jsonl")
        self.natives = [row for row in natives if row.fields["use"] == "dev"]

    def encoding(self, name, sound):
        path = self.work / "report" / "frames" / f"{name}.npz"
        if not path.exists():
            np.savez(path, **vars(encode(self.analyser.wav2vec, sound())))
        with np.load(path) as arrays:
            return Encoding(**arrays)

    def encoding_of(self, row):
        return self.encoding(row.audio.stem, lambda: decode(row.audio))

    def utterance(self, encoding, prompt, accent="rhotic"):
        return self.analyser.utterance(self.analyser.heads.acoustics(encoding), prompt, accent)

    def analysis(self, encoding, prompt, accent="rhotic"):
        """None if the recording is refused."""
        with suppress(api.InputError):
            return self.analyser.score(self.utterance(encoding, prompt, accent)).analysis

    @stage
    def scored_learners(self):
        """For each row, the analysis by each method; and the refusals."""
        literal, found, refused = Analyser(self._literal_model()), [], []
        booster, features = self._booster(), TrainedScorer(self.analyser.pool.model).features
        for row in self.learners:
            encoding, prompt = self.encoding_of(row), Prompt.of(row.text, "rhotic", row.words)
            try:
                utterance = self.utterance(encoding, prompt)
            except api.InputError as error:
                refused.append((row.fields["id"], str(error)))
                continue
            own = {b: self.analyser.score(utterance, b).analysis for b in ("sim", "cpu", "dense")}
            own["literal"] = literal.score(utterance).analysis
            own["dictionary"] = self.analysis(encoding, Prompt.of(row.text, "rhotic"))
            own["boosted"] = booster.predict(features(utterance.evidence))
            found.append((row.fields, own))
        return found, refused

    def _booster(self):
        recordings = corpus.encode_all(self.data, self.work, self.analyser.wav2vec, print)
        heads_for = rebuild.out_of_fold_heads(recordings, self.work, print)
        examples = examples_of(recordings, self.work, heads_for)
        examples = [one for one in examples if not rebuild.is_validation(one.recording)]
        features = TrainedScorer(self.analyser.pool.model).features
        return HistGradientBoostingRegressor(
            max_iter=300, learning_rate=0.05, min_samples_leaf=40, random_state=0
        ).fit(
            np.concatenate([features(one.evidence) for one in examples]),
            np.concatenate([one.scores for one in examples]),
            np.concatenate([one.weights[:, 0] for one in examples]),
        )

    def _literal_model(self):
        path = self.work / "report" / "spikegpt-384.h5"
        if not path.exists():
            text = path.with_suffix(".txt")
            text.write_text("\n".join(corpus.sentences(self.data)[::30]))
            recipe = api.Recipe(architecture="spikegpt", width=384, layers=1)
            api.train(text, path, recipe)
        return path

    @stage
    def synthetic_errors(self):
        found, lines = [], corpus.sentences(self.data, "valid")
        for seed, (name, (accent, count)) in enumerate(TEST_VOICES.items()):
            voice = Voice(name)
            for place, kind in enumerate(cases.KINDS):
                random = np.random.default_rng([SEED, seed, place])
                made = islice(cases.synthetic_errors(voice, lines, kind, random), count)
                for number, (text, index, error, *takes) in enumerate(made):
                    words = []
                    for take, symbols in enumerate(takes):
                        encoding = self.encoding(
                            f"{name}-{place}-{number}-{take}",
                            lambda v=voice, s=symbols: np.pad(v.say_phonemes(s), 2000),
                        )
                        result = self.analysis(encoding, Prompt.of(text, accent), accent)
                        words.append(result and result.words[index])
                    found.append(cases.outcome(error, name, len(text.split()) == 1, *words))
        return found

    @stage
    def swapped_errors(self):
        """In held-out words; and then in others, for the kinds that those leave short."""
        found = {kind: [] for kind in cases.KINDS}
        self._swap(found, held_out=True)
        unseen = {kind: len(own) for kind, own in found.items()}
        self._swap(found, held_out=False)
        return [one for own in found.values() for one in own], unseen

    def _swap(self, found, held_out):
        """One swap for each word and kind: natives first, then learners' faultless words."""
        random = np.random.default_rng(SEED)
        learners = [self.learners[at] for at in random.permutation(len(self.learners))]
        for row in [*self.natives, *learners]:
            wanted = [kind for kind, own in found.items() if len(own) < EACH_KIND]
            if not wanted:
                break
            encoding, prompt = self.encoding_of(row), Prompt.of(row.text, "rhotic", row.words)
            if not (correct := self.analysis(encoding, prompt)):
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
                    result = self.analysis(encoding, swapped)
                    speaker = ("learner " if row.words else "native ") + row.fields["speaker"]
                    words = result and result.words[index], correct.words[index]
                    found[kind].append(cases.outcome(error, speaker, False, *words))

    @stage
    def scored_natives(self):
        """Each recording's speaker, its analyses with and without the prompt, and its splices."""
        found = []
        for number, row in enumerate(self.natives):
            encoding, prompt = self.encoding_of(row), Prompt.of(row.text, "rhotic")
            plain, samples, splices = self.analysis(encoding, prompt), decode(row.audio), {}
            utterance = self.utterance(encoding, prompt)
            inner = range(1, len(prompt.words) - 1)
            for place, kind in enumerate(DYSFLUENCIES):
                random = np.random.default_rng([SEED, number, place])
                if made := splicing.splice(samples, utterance, inner, kind, random):
                    sound, (span,) = splicing.spliced(samples, [made])
                    result = self.analysis(encode(self.analyser.wav2vec, sound), prompt)
                    splices[kind] = np.divide(span, RATE), result.fluency.events if result else []
            found.append((row.fields["speaker"], plain, self.analysis(encoding, None), splices))
        return found

    @stage
    def other_sentences(self):
        """Whether each recording is refused when given another one's prompt."""
        found = {}
        for name, rows in (("native", self.natives), ("learner", self.learners[::4])):
            pairs = zip(rows, [*rows[7:], *rows[:7]], strict=True)
            found[name] = [
                self.analysis(self.encoding_of(row), Prompt.of(other.text, "rhotic")) is None
                for row, other in pairs
                if row.text != other.text
            ]
        return found

    @stage
    def agreement(self):
        """Flags in each precision, and scores on sim and lava, for every tenth learner."""
        rows, flags = self.learners[::10], {}
        for precision in ("fp32", "bf16", "int8"):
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
                utterance = self.utterance(self.encoding_of(row), prompt)
                sim, lava = (self.analyser.score(utterance, b).analysis for b in ("sim", "lava"))
                same.append(sim == lava.model_copy(update={"backend": "sim"}))
        return flags, same
