"""The files that a rebuild writes for either front end: its scorers and its fluency model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from spikevox_neuro.apps.audio.decoding import Samples
from spikevox_neuro.apps.speech.companions import sha256
from spikevox_neuro.apps.speech.evidence import Acoustics
from spikevox_neuro.apps.speech.phones import FrontEndName
from spikevox_neuro.apps.speech.training import fit_fluency, fit_scorer
from spikevox_neuro.apps.speech.training.examples import Example
from spikevox_neuro.apps.speech.training.recording import Report
from spikevox_neuro.apps.speech.training.splits import is_validation
from spikevox_neuro.defaults import BUNDLED
from spikevox_neuro.models.families.scorer import DenseScorerConfig, SpikingScorerConfig
from spikevox_neuro.models.model import Model
from spikevox_neuro.models.storage import save_model
from spikevox_neuro.outputs import FileKind, write_file

FLUENCY_KIND = FileKind.holding("a fluency model", rb'"spikevox-fluency"')


def trained_scorer(
    name: str,
    examples: Sequence[Example],
    front_end: tuple[FrontEndName, Path],
    report: Report,
    *,
    spiking: bool,
) -> Model:
    """For a front end with that file of phone heads or acoustic model."""
    training = [one for one in examples if not is_validation(one.recording)]
    validation = [one for one in examples if is_validation(one.recording)]
    scaling = fit_scorer.scaling_for(training, front_end[0], sha256(front_end[1]))
    family = SpikingScorerConfig if spiking else DenseScorerConfig
    fitted = fit_scorer.fit_scorer(name, family, training, scaling, report)
    return fit_scorer.calibrated(fitted, validation)


def write_model(model: Model, path: Path, baseline: Path | None) -> None:
    if baseline:
        is_bundled = baseline.resolve().parent == BUNDLED.resolve()
        model = replace(model, baseline=baseline.stem if is_bundled else baseline.resolve())
    save_model(model, path)


def write_fluency(path: Path, data: Path, listen: Callable[[str, Samples], Acoustics]) -> None:
    fluency = fit_fluency.fit_fluency([*fit_fluency.labelled_gaps(data, listen)])
    write_file(path, fluency.model_dump_json() + "\n", FLUENCY_KIND)
