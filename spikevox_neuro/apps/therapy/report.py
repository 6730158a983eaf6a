"""Exercises and feedback for the terminal."""

from spikevox_neuro.apps.therapy.result import Feedback, Therapy
from spikevox_neuro.reporting.document import Heading, Part, Table


def therapy_parts(therapy: Therapy) -> list[Part]:
    header = ["Say", "Sound", "Level", "Kind", "From", "Id"]
    rows = [
        [one.text, f"/{one.ipa}/", one.level, one.kind, one.source, one.exercise_id or ""]
        for one in therapy.exercises
    ]
    width = len(header) if therapy.exercises[0].exercise_id else len(header) - 1
    return [Table(header[:width], [row[:width] for row in rows], width), therapy.notice]


def feedback_parts(feedback: Feedback) -> list[Part]:
    parts: list[Part] = [Heading(feedback.overall)]
    if attempt := feedback.attempt:
        parts += [Heading(f"{attempt.text}: {attempt.accuracy:.0f} of 100. {attempt.assessment}.")]
        parts += [*attempt.strengths, *(f"To improve: {area}" for area in attempt.areas)]
    for one in feedback.guidance:
        title = f"/{one.ipa}/: {one.flagged} of {one.phones} flagged, in {', '.join(one.words)}"
        parts += ["", Heading(title), *filter(None, [one.cue]), one.how]
    return [*parts, "", Heading("Tips"), *feedback.tips, feedback.notice]
