"""What to practise and at which level, from an analysis and the exercises so far."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from spikevox_neuro.apps.speech.phones import CATEGORIES, bare, in_cluster
from spikevox_neuro.apps.speech.result import Analysis, PhoneResult
from spikevox_neuro.apps.therapy import parameters
from spikevox_neuro.apps.therapy.parameters import LEVELS, Level
from spikevox_neuro.apps.therapy.result import Exercise
from spikevox_neuro.apps.therapy.targets import DEFAULT_SOUNDS, Target, TargetCategory

_MAX_TARGETS = 3
_STARTING_LEVEL: dict[str, Level] = {"none": "hard", "mild": "medium"}


@dataclass(frozen=True)
class PastExercise:
    """An exercise that was given, and the accuracy of each attempt at it, oldest first."""

    exercise: Exercise
    accuracies: list[float]

    @property
    def failed(self) -> bool:
        return bool(self.accuracies) and self.accuracies[-1] < parameters.PASS_ACCURACY


@dataclass(frozen=True)
class SoundError:
    """A sound that was flagged, summed over a recording."""

    target: Target
    priority: float
    flagged: int
    phones: int
    words: list[str]


def sound_errors(analysis: Analysis) -> list[SoundError]:
    """Every flagged sound, highest priority first."""
    flagged: dict[tuple[str, ...], list[tuple[PhoneResult, str]]] = defaultdict(list)
    forms = [tuple(bare(phone.phone) for phone in word.phones) for word in analysis.words]
    for word, form in zip(analysis.words, forms, strict=True):
        for at, phone in enumerate(word.phones):
            if phone.flagged and not word.omitted:
                flagged[_sound_at(form, at, phone)].append((phone, word.text))
    found = []
    for sound, own in flagged.items():
        heard = Counter(phone.heard for phone, _ in own if phone.heard).most_common(1)
        target = Target(sound, heard[0][0] if heard and len(sound) == 1 else None)
        total = max(len(own), sum(len(target.occurrences(form)) for form in forms))
        lost = sum(1 - phone.score / 100 for phone, _ in own)
        category = target.category
        confidence = None if category == "other" else analysis.categories[category].confidence
        confidence = confidence or fmean(1 - phone.confidence for phone, _ in own)
        words = list(dict.fromkeys(text for _, text in own))
        # Add-one smoothing: one error in one occurrence is weaker evidence than three in three.
        priority = round(lost / (total + 1) * confidence, 3)
        found.append(SoundError(target, priority, len(own), total, words))
    return sorted(found, key=lambda error: -error.priority)


def _sound_at(form: tuple[str, ...], at: int, phone: PhoneResult) -> tuple[str, ...]:
    """The cluster, if the phone was dropped from one or belongs to nothing else."""
    if "cluster" in phone.categories and (phone.error == "omission" or len(phone.categories) == 1):
        first = at if in_cluster(form, at + 1) else at - 1
        return form[first : first + 2]
    return form[at : at + 1]


def targets(analysis: Analysis | None, category: TargetCategory | None) -> list[Target]:
    """The flagged sounds, or else the default ones of the chosen or the weakest categories."""
    flagged = [error.target for error in sound_errors(analysis)] if analysis else []
    if category:
        flagged = [target for target in flagged if target.category == category]
    if flagged := [target for target in flagged if target.category != "other"] or flagged:
        return flagged[:_MAX_TARGETS]
    if category and category != "other":
        return [Target.named(sound) for sound in DEFAULT_SOUNDS[category]]
    scores = {c: analysis.categories[c].accuracy if analysis else None for c in CATEGORIES}
    ranked = sorted(CATEGORIES, key=lambda c: 101 if scores[c] is None else scores[c] or 0)
    return [Target.named(DEFAULT_SOUNDS[name][0]) for name in ranked[:_MAX_TARGETS]]


def level_for(target: Target, analysis: Analysis | None, history: Sequence[PastExercise]) -> Level:
    """Recent attempts at this sound decide; before any, the analysis does."""
    levels = list(LEVELS)
    tried = [past for past in history if past.accuracies and past.exercise.sound == target.name]
    if tried:
        last = tried[-1].exercise.level
        recent = [a for past in tried if past.exercise.level == last for a in past.accuracies]
        recent, index = recent[-parameters.ATTEMPTS_TO_MOVE :], levels.index(last)
        if len(recent) == parameters.ATTEMPTS_TO_MOVE:
            index += (fmean(recent) >= parameters.PASS_ACCURACY) - (
                fmean(recent) < parameters.LOW_ACCURACY
            )
        return levels[min(max(index, 0), len(levels) - 1)]
    if analysis is None:
        return "easy"
    if target.category != "other" and analysis.categories[target.category].status == "detected":
        return "easy"
    return _STARTING_LEVEL.get(analysis.severity, "easy")
