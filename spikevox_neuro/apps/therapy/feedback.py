"""Guidance, diagrams, tips and the assessment of an attempt: the paper's equations 11 to 16."""

from functools import cache
from statistics import fmean
from typing import Any

from spikevox_neuro.apps.speech.phones import bare, ipa
from spikevox_neuro.apps.speech.result import Analysis
from spikevox_neuro.apps.therapy import parameters, planning
from spikevox_neuro.apps.therapy.diagrams import diagram
from spikevox_neuro.apps.therapy.result import (
    AttemptFeedback,
    Diagram,
    Exercise,
    Feedback,
    Guidance,
)
from spikevox_neuro.apps.therapy.targets import Target
from spikevox_neuro.apps.therapy.vocabulary import DATA
from spikevox_neuro.files import read_toml

_MAX_GUIDANCE = 8
_MAX_WORDS = 6
_ASSESSMENTS = (
    (92.0, "Excellent"),
    (parameters.PASS_ACCURACY, "Good"),
    (parameters.LOW_ACCURACY, "Getting there"),
    (0.0, "Keep practising"),
)


@cache
def _texts() -> dict[str, Any]:
    return read_toml(DATA / "guidance.toml")


def feedback_for(analysis: Analysis, exercise: Exercise | None = None) -> Feedback:
    """`exercise` is the one that the recording is an attempt at, if any."""
    texts, errors = _texts(), planning.sound_errors(analysis)[:_MAX_GUIDANCE]
    sounds = [phone for error in errors for phone in error.target.sound]
    sounds = [*(exercise.sound.split() if exercise else ()), *sounds]
    kinds = dict.fromkeys(event.kind for event in analysis.fluency.events)
    return Feedback(
        backend=analysis.backend,
        severity=analysis.severity,
        overall=texts["overall"][analysis.severity],
        guidance=[_guidance(error) for error in errors],
        diagrams=[diagram_of(phone) for phone in dict.fromkeys(sounds)],
        tips=[*(texts["fluency"][kind] for kind in kinds), *texts["tips"]],
        attempt=assess_attempt(analysis, exercise) if exercise else None,
    )


def diagram_of(phone: str) -> Diagram:
    entry = _texts()["sounds"][phone]
    svg = diagram(entry["tongue"], entry["lips"], f"How to make /{ipa(phone)}/. {entry['how']}")
    return Diagram(sound=phone, ipa=ipa(phone), description=entry["how"], svg=svg)


def assess_attempt(analysis: Analysis, exercise: Exercise) -> AttemptFeedback:
    """Equations 14 and 15: the mean score of the target's phones, less for each that is flagged."""
    target, own, right, wrong = Target.named(exercise.sound), [], list[str](), list[str]()
    for word in analysis.words:
        places = target.occurrences(tuple(bare(phone.phone) for phone in word.phones))
        phones = [p for at in places for p in word.phones[at : at + len(target.sound)]]
        own += phones
        if phones:
            (wrong if any(phone.flagged for phone in phones) else right).append(word.text)
    everything = [phone for word in analysis.words for phone in word.phones]
    scored = own or everything  # the speaker may have used a pronunciation without the sound
    base, adjustment = fmean(p.score for p in scored), -100 * fmean(p.flagged for p in scored)
    accuracy = round(max(0.0, base + parameters.ADJUSTMENT * adjustment), 1)
    others = dict.fromkeys(f"/{p.ipa}/" for p in everything if p.flagged and p not in own)
    strengths = [f"A clear /{target.ipa}/ in {_listed(right)}."] * bool(right)
    strengths += ["No other sound was flagged."] * (not others)
    strengths += ["You spoke smoothly."] * (len(analysis.words) > 2 and not analysis.fluency.events)
    areas = [f"The /{target.ipa}/ in {_listed(wrong)}."] * bool(wrong)
    areas += [f"Also listen for {', '.join(others)}."] * bool(others)
    return AttemptFeedback(
        exercise_id=exercise.exercise_id,
        text=exercise.text,
        accuracy=accuracy,
        assessment=next(words for floor, words in _ASSESSMENTS if accuracy >= floor),
        passed=accuracy >= parameters.PASS_ACCURACY,
        strengths=strengths,
        areas=areas,
    )


def _guidance(error: planning.SoundError) -> Guidance:
    texts, target = _texts(), error.target
    how = texts["sounds"][target.sound[0]]["how"]
    if target.category == "cluster":
        how = texts["cluster"].format(parts=" and ".join(f"/{ipa(p)}/" for p in target.sound))
    cue = target.heard and f"It sounded like /{ipa(target.heard)}/."
    return Guidance(
        sound=target.name,
        ipa=target.ipa,
        category=target.category,
        priority=error.priority,
        flagged=error.flagged,
        phones=error.phones,
        words=error.words[:_MAX_WORDS],
        heard=target.heard,
        how=how,
        cue=texts["cues"].get(f"{target.name} {target.heard}", cue),
    )


def _listed(words: list[str]) -> str:
    return ", ".join(f"“{word}”" for word in dict.fromkeys(words))
