"""What to practise and at which level, from an analysis and the exercises so far."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from spikevox_neuro.apps.speech.phones import CATEGORIES, bare, in_cluster
from spikevox_neuro.apps.speech.result import Analysis, PhoneResult
from spikevox_neuro.apps.therapy import weights
from spikevox_neuro.apps.therapy.result import Exercise
from spikevox_neuro.apps.therapy.targets import USUAL, Area, Target
from spikevox_neuro.apps.therapy.weights import LEVELS, Level

_MAX_TARGETS = 3
_STARTING_LEVEL = {"none": 2, "mild": 1, "moderate": 0, "severe": 0}


@dataclass(frozen=True)
class Past:
    """An exercise that was given, and the accuracy of each attempt at it, oldest first."""

    exercise: Exercise
    accuracies: list[float]

    @property
    def failed(self) -> bool:
        return bool(self.accuracies) and self.accuracies[-1] < weights.PASSED


@dataclass(frozen=True)
class Need:
    """A sound that went wrong."""

    target: Target
    priority: float
    flagged: int
    phones: int
    words: list[str]


def needs(analysis: Analysis) -> list[Need]:
    """Every sound with a flag, the most pressing first."""
    wrong: dict[tuple[str, ...], list[tuple[PhoneResult, str]]] = defaultdict(list)
    forms = [tuple(bare(phone.phone) for phone in word.phones) for word in analysis.words]
    for word, form in zip(analysis.words, forms, strict=True):
        for at, phone in enumerate(word.phones):
            if phone.flagged and not word.omitted:
                wrong[_sound_at(form, at, phone)].append((phone, word.text))
    found = []
    for sound, own in wrong.items():
        heard = Counter(phone.heard for phone, _ in own if phone.heard).most_common(1)
        target = Target(sound, heard[0][0] if heard and len(sound) == 1 else None)
        total = max(len(own), sum(len(target.places(form)) for form in forms))
        lost = sum(1 - phone.score / 100 for phone, _ in own)
        category = target.category
        sure = None if category == "other" else analysis.categories[category].confidence
        sure = sure or fmean(1 - phone.confidence for phone, _ in own)
        words = list(dict.fromkeys(text for _, text in own))
        # One slip in one try says less than three in three, so a right try is assumed as well.
        found.append(Need(target, round(lost / (total + 1) * sure, 3), len(own), total, words))
    return sorted(found, key=lambda need: -need.priority)


def _sound_at(form: tuple[str, ...], at: int, phone: PhoneResult) -> tuple[str, ...]:
    """The cluster, if the phone was dropped from one or belongs to nothing else."""
    if "cluster" in phone.categories and (phone.error == "omission" or len(phone.categories) == 1):
        first = at if in_cluster(form, at + 1) else at - 1
        return form[first : first + 2]
    return form[at : at + 1]


def targets(analysis: Analysis | None, category: Area | None) -> list[Target]:
    """The sounds in need; failing those, the usual ones of the weakest or the chosen category."""
    wrong = [need.target for need in needs(analysis)] if analysis else []
    if category:
        wrong = [target for target in wrong if target.category == category]
    if wrong := [target for target in wrong if target.category != "other"] or wrong:
        return wrong[:_MAX_TARGETS]
    if category and category != "other":
        return [Target.named(sound) for sound in USUAL[category]]
    scores = {c: analysis.categories[c].accuracy if analysis else None for c in CATEGORIES}
    ranked = sorted(CATEGORIES, key=lambda c: 101 if scores[c] is None else scores[c] or 0)
    return [Target.named(USUAL[name][0]) for name in ranked[:_MAX_TARGETS]]


def level_for(target: Target, analysis: Analysis | None, history: Sequence[Past]) -> Level:
    """Recent attempts at this sound decide; before any, the analysis does."""
    levels = list(LEVELS)
    tried = [past for past in history if past.accuracies and past.exercise.sound == target.name]
    if tried:
        last = tried[-1].exercise.level
        recent = [a for past in tried if past.exercise.level == last for a in past.accuracies]
        recent, index = recent[-weights.ATTEMPTS_TO_MOVE :], levels.index(last)
        if len(recent) == weights.ATTEMPTS_TO_MOVE:
            index += (fmean(recent) >= weights.PASSED) - (fmean(recent) < weights.STRUGGLED)
        return levels[min(max(index, 0), len(levels) - 1)]
    if analysis is None:
        return "easy"
    habit = target.category != "other" and analysis.categories[target.category].status == "detected"
    return "easy" if habit else levels[_STARTING_LEVEL[analysis.severity]]
