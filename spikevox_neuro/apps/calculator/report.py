"""The calculator's answers and profiles for the terminal, and its measurements as a report."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from spikevox_neuro.reporting.document import Heading, Part, Plot, Table
from spikevox_neuro.reporting.units import duration, energy, figure, share

if TYPE_CHECKING:
    from spikevox_neuro.apps.calculator.answers import Answer
    from spikevox_neuro.apps.calculator.calculator import Status

_PAPER = {0: 0.7583, 25: 0.2647, 50: 0.0376}


def answer_line(answer: Answer) -> str:
    if answer.result is None:
        outcome = ": ".join(filter(None, [answer.expression, answer.message]))
    else:
        outcome = f"{answer.expression} = {json.dumps(answer.result)}"
    return f"{' '.join(answer.words)} → {outcome}" if answer.words else outcome


def status_summary(status: Status) -> list[Part]:
    parts: list[Part] = [
        f"{status.user}: revision {status.revision}, {status.examples} recordings learnt, "
        f"learning {'on' if status.learning else 'off'}."
    ]
    parts += [f'"{word}" means "{meaning}".' for word, meaning in status.added.items()]
    if status.unheard:
        parts.append(f"Not yet heard from this user: {', '.join(status.unheard)}.")
    return parts


def report(results: Mapping[str, Any]) -> list[Part]:
    counts = [f"After {count}" if count else "Before" for count in results["utterances"]]
    digits, speed, machine = results["digits"], results["speed"], results["machine"]
    means = {name: _mean(speakers, "word_error") for name, speakers in digits.items()}
    live, errors, children = speed["live"], speed["word_error"], results["children"]
    return [
        Heading("The spoken calculator", 1),
        "Written by benchmarks/calculator/report.py. Error rates are measured with the whole "
        "vocabulary and grammar in play, and a rejected recording counts as wrong in every word. "
        "No recording here is from a person with a speech disorder.",
        Heading("Real speakers: four-digit strings"),
        "Each of FSDD's five men is left out of the starting models in turn. His takes 15 to 49 "
        "are joined into strings to adapt on, and takes 0 to 14 into 37 strings to test on, with "
        f"gaps of up to 0.2 s. Figures are means of {results['draws']} such draws. Joined takes "
        "do not run into each other as fluent speech does. Settings were chosen on takes 15 to 49 "
        "of the same men, never on the test takes. Adapting and testing share a condition.",
        _plot(results["utterances"], means),
        Table(
            ["Word error", *counts, "Rejected before", "Rejected after 25"],
            [
                [name, *map(_percent, [*means[name], *_mean(speakers, "rejected")[:2]])]
                for name, speakers in digits.items()
            ],
        ),
        "In noise, most errors before adapting are recordings taken for other talk; these strings "
        'lack the "equals" that makes that test more lenient. '
        "The last row starts from synthetic and spliced speech alone. Every word but the digits "
        "starts that way, so it is the nearest evidence for how those words fare in a real voice.",
        Table(
            ["Word error, clean", *counts],
            [
                [speaker, *(_percent(run["word_error"]) for run in runs)]
                for speaker, runs in digits["clean"].items()
            ],
        ),
        f"A harder case is the {children['strings']} fluent strings of digits in speechocean762's "
        "dev split, read by learners of English, nearly all young children. There are too few to "
        f"adapt on. Unadapted, {children['rejected']:.0%} are rejected and the word error is "
        f"{children['word_error']:.0%}, so such a user has to start with practice.",
        Heading("Synthetic voices: whole expressions"),
        "Two voices that neither trained nor tuned the bundled models, one from Piper and one from "
        "Flite, read the calculator's own prompts and then 200 random expressions over the whole "
        "vocabulary. Synthetic speech is more regular than a person's.",
        Table(
            ["Right answers (word error)", *counts],
            [
                [voice, *(f"{r['right_answers']:.1%} ({r['word_error']:.1%})" for r in runs)]
                for voice, runs in results["expressions"].items()
            ],
        ),
        Table(
            ["Yes, no, cancel and practice heard rightly", "Before", "After 25"],
            [[name, *map(share, pair)] for name, pair in results["commands"].items()],
        ),
        Heading("Words that were not taught"),
        Table(
            ["Word error", "Before", "After 25"],
            [[name, *map(_percent, pair)] for name, pair in results["untaught_words"].items()],
        ),
        Heading("Silence and other talk"),
        'From files, which need no "equals"; live speech also has to end in that word. The '
        "sentences are from the dev splits, which set no threshold.",
        Table(
            ["Sound", "Recordings", "Answers before adapting", "Answers after 25"],
            [[name, *map(str, row.values())] for name, row in results["false_answers"].items()],
        ),
        Heading("Speed and energy"),
        f"Measured as CPU time on one thread ({machine['processor']}, Python {machine['python']}), "
        "warm, from samples to the result. PocketSphinx runs its bundled 16 kHz model under "
        "the same grammar on the same 40 synthetic expressions, raised from 8 kHz. Its word error "
        f"is {_percent(errors['pocketsphinx'])}; ours is {_percent(errors['before'])} before "
        f"adapting and {_percent(errors['after'])} after 25. Live sound is decoded anew five times "
        f"a second, and {live['right_words']:.0%} of the expressions had every word right.",
        Table(
            ["Job", "Figure"],
            [
                ["Decoding a file", f"{figure(speed['file_times_real'])}× real time"],
                ["PocketSphinx", f"{figure(speed['pocketsphinx_times_real'])}× real time"],
                ["Listening live", f"{figure(live['times_real'])}× real time"],
                [
                    'Sound after "equals" until the answer, median',
                    f"{live['median_delay_s']:.2f} s",
                ],
                *(
                    [f"Storing one more recording and retraining, {name}", duration(seconds * 1e9)]
                    for name, seconds in speed["retraining_s"].items()
                ),
                ["Operations a second of a file (counted)", figure(speed["operations_per_s"])],
                ["Their arithmetic energy (estimated)", energy(speed["energy_pj_per_s"])],
            ],
        ),
        "The count covers scoring and search, and leaves out the MFCCs and memory.",
    ]


def _mean(speakers: Mapping[str, list[dict[str, float]]], key: str) -> list[float]:
    return list(np.mean([[run[key] for run in runs] for runs in speakers.values()], axis=0))


def _percent(value: float) -> str:
    return f"{value:.2%}" if value < 0.1 else f"{value:.1%}"


def _plot(counts: list[int], means: Mapping[str, list[float]]) -> Plot:
    from spikevox_neuro.reporting.plots import DENSE, plain_log_ticks, plotting

    plots: list[Plot] = []
    with plotting(plots, "calculator.png", "Word error against utterances learnt", 4) as picture:
        axes = picture.subplots()
        for (name, errors), marker in zip(means.items(), "osD^v", strict=False):
            axes.plot(counts, 100 * np.array(errors), marker=marker, label=name)
        paper = [100 * error for error in _PAPER.values()]
        label = "Raj's system (another speaker)"
        axes.plot(list(_PAPER), paper, "x--", color=DENSE, label=label)
        axes.set(yscale="log", xticks=counts, xlabel="utterances learnt")
        axes.set_ylabel("word error, % (log scale)")
        plain_log_ticks(axes.yaxis)
        picture.legend(loc="outside right upper")
    return plots[0]
