"""An analysis for the terminal."""

from rich.console import Console
from rich.text import Text

from spikevox_neuro.apps.speech.phones import TABLE
from spikevox_neuro.apps.speech.result import Analysis, PhoneResult
from spikevox_neuro.reporting.document import Heading, Part, Table, printable, show

_UNSURE_BELOW = 80


def show_analysis(analysis: Analysis) -> None:
    """The prompt with each phone's letters in colour, a flagged phone in brackets too, and an
    unread word in parentheses.
    """
    line = Text()
    for word in analysis.words:
        if word.omitted:
            line.append(Text(f"({printable(word.text)})  ", "dim"))
            continue
        spelled = Text(printable(word.text), "green")
        for phone in sorted(word.phones, key=lambda phone: -phone.score):
            spelled.stylize(_colour(phone), *phone.letters)
        sounds = (Text(f"[{p.ipa}]" if p.flagged else p.ipa, _colour(p)) for p in word.phones)
        line.append(Text.assemble(spelled, " /", *sounds, "/  "))
    Console(highlight=False).print(line)
    show(_analysis_parts(analysis))


def _colour(phone: PhoneResult) -> str:
    if not phone.assessed:
        return "dim white"
    return "bold red" if phone.flagged else "yellow" if phone.score < _UNSURE_BELOW else "green"


def _analysis_parts(analysis: Analysis) -> list[Part]:
    fluency, words, found, categories = analysis.fluency, analysis.words, [], []
    for word, p in [(w, p) for w in words for p in w.phones if p.flagged]:
        finding = f"heard /{p.heard_ipa}/" if p.heard else str(p.error)
        finding = f"added /{p.added_ipa}/" if p.added else finding
        found.append([word.text, f"/{p.ipa}/", finding, f"{p.start_s:.2f}", f"{p.score:.0f}"])
    added = {p.added for word in words for p in word.phones}
    for extra in analysis.insertions:
        if len(extra.phones) == 1 and extra.phones[0] in added:
            continue
        word = words[min(extra.word, len(words) - 1)]
        found.append([word.text, f"/{extra.ipa}/", "insertion", f"{extra.start_s:.2f}", ""])
    found += [[words[e.word].text, "", e.kind, f"{e.start_s:.2f}", ""] for e in fluency.events]
    for name, c in analysis.categories.items():
        score = "" if c.score is None else f"{c.score:.2f} / {c.threshold:.2f}"
        p_error = "" if c.confidence is None else f"{c.confidence:.0%}"
        categories.append(
            [TABLE[name].title, c.status, f"{c.flagged} of {c.phones}", score, p_error]
        )
    return [
        f"Transcript: {analysis.transcript}",
        Heading(f"Score {analysis.score:.0f}; {analysis.issues} flagged; {analysis.severity}"),
        *_overall(analysis),
        *(note.text for note in analysis.notes),
        *[Table(["Word", "Sound", "Finding", "At, s", "Score"], found, 3)] * bool(found),
        Table(["Category", "Status", "Flagged", "Eq. 1 / threshold", "P(error)"], categories, 2),
        f"{fluency.words_per_minute:.0f} words a minute, {len(fluency.pauses)} pauses. "
        f"Scored by {analysis.scorer} on {analysis.backend}. {analysis.notice}",
    ]


def _overall(analysis: Analysis) -> list[Part]:
    scores = analysis.overall.model_dump(exclude_none=True) if analysis.overall else {}
    listed = ", ".join(f"{name} {value:.0f}" for name, value in scores.items())
    return [f"Overall: {listed}."] if scores else []
