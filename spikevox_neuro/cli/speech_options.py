"""Options that the speech commands share."""

from pathlib import Path
from typing import Any, NamedTuple

import click
from click.core import ParameterSource

from spikevox_neuro import api, defaults
from spikevox_neuro.apps.speech.front_ends import bundled_scorer
from spikevox_neuro.apps.speech.phones import SCORERS
from spikevox_neuro.cli import options
from spikevox_neuro.errors import InputError, first_problem

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

front_end = click.option(
    "--front-end",
    type=options.choice(*SCORERS),
    help="wav2vec is the more accurate. spiking takes far less energy; name its --scorer. "
    "[default: the scorer's, or wav2vec]",
)
audio = options.together(
    click.option("--audio", type=options.FILE, help="A recording; MODEL is then a scorer."),
    click.option("--prompt", help="What the recording should say.  [default: its transcript]"),
    front_end,
)
manifest = click.option(
    "--manifest",
    type=click.Path(exists=True, path_type=Path),
    help="A batch: JSON Lines with `audio` and `text`, or a folder of recordings.",
)
accent = click.option(
    "--accent",
    type=options.choice("rhotic", "non-rhotic"),
    help="non-rhotic never flags the r of car or bird. [default: the patient's, or rhotic]",
)
scorer = click.option(
    "--scorer",
    help="A rebuilt scorer, or a SpikeGPT at least 384 wide for the paper's literal method. "
    "[default: the front end's bundled one]",
)
acoustic_model = click.option(
    "--acoustic-model",
    type=FOLDER,
    help="A folder with wav2vec2-base-960h.  [default: $SPIKEVOX_ACOUSTIC_MODEL, or download it]",
)
precision = click.option(
    "--precision",
    type=options.choice("fp32", "bf16", "int8"),
    help="Arithmetic of wav2vec 2.0. [default: the fastest that this CPU has]",
)
language_model = click.option(
    "--model", default=defaults.MODEL, help="The language model that writes sentences."
)
analyser = options.together(front_end, scorer, acoustic_model, precision)


class Spoken(NamedTuple):
    source: Path
    prompt: str | None
    front_end: Any


def recording(settings: dict[str, Any], *refused: str) -> Spoken | None:
    """Takes the options of a recording or a batch out of `settings`. MODEL is then a scorer."""
    chosen = settings.pop("front_end")
    file, batch, prompt = (settings.pop(name, None) for name in ("audio", "manifest", "prompt"))
    if prompt is not None and not file:
        raise InputError("--prompt says what is in --audio, which was not given.")
    if file and batch:
        raise InputError("Give --audio or --manifest, not both.")
    if not (file or batch):
        if chosen:
            raise InputError("--front-end is for a recording; give one with --audio.")
        return None
    given = "--audio" if file else "--manifest"
    origin = click.get_current_context().get_parameter_source
    for name in ("text", "ids", "inputs", "sequence_length", "dt", "input_type", *refused):
        if origin(name) is not ParameterSource.DEFAULT:
            hint = ", whose text is --prompt" if file and name == "text" else ""
            raise InputError(f"--{name.replace('_', '-')} does not go with {given}{hint}.")
    if origin("source") is ParameterSource.DEFAULT:
        settings["source"] = bundled_scorer(chosen)
    return Spoken(file or batch, prompt, chosen)


def checked(kind: Any, **values: Any) -> Any:
    from pydantic import ValidationError

    try:
        return kind(**values)
    except ValidationError as error:
        raise InputError(f"{first_problem(error)}.") from None


def practice(**settings: Any) -> api.Practice:
    return click.get_current_context().with_resource(api.Practice(**settings))
