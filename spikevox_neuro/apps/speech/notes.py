"""What an analysis did not judge, in words that every view shows."""

from spikevox_neuro.apps.speech.phones import NEEDS_WIDE_BAND, PHONES, ipa
from spikevox_neuro.apps.speech.result import UNPROMPTED, Note
from spikevox_neuro.apps.speech.utterance import PreparedUtterance

_LISTED_WORDS = 8


def notes_on(utterance: PreparedUtterance) -> list[Note]:
    notes = [] if utterance.prompted else [Note(kind="unprompted", text=UNPROMPTED)]
    words, read = utterance.whole_prompt.words, set(utterance.read)
    if unread := [word.text for at, word in enumerate(words) if at not in read]:
        listed = " ".join(unread[:_LISTED_WORDS]) + " …" * (len(unread) > _LISTED_WORDS)
        text = f'Not read, and so not scored: {len(unread)} of {len(words)} words ("{listed}").'
        notes.append(Note(kind="unread", text=text))
    hidden = NEEDS_WIDE_BAND & {PHONES[phone] for phone in utterance.alignment.phones}
    if utterance.is_narrow and hidden:
        sounds = ", ".join(f"/{ipa(phone)}/" for phone in sorted(hidden))
        text = (
            f"Not assessed: {sounds}. The recording's bandwidth is only about "
            f"{utterance.bandwidth_hz / 1000:g} kHz, too narrow to tell such sounds apart. "
            "Record at 16 kHz or more, and not through a telephone or a Bluetooth headset."
        )
        notes.append(Note(kind="bandwidth", text=text))
    if utterance.has_talk_behind:
        text = (
            "There seems to be other talk in the background, so the room was too noisy to tell "
            "whether a flagged sound is a pattern. Record again somewhere quiet."
        )
        notes.append(Note(kind="noise", text=text))
    return notes
