"""`screen`: very small classifiers of voices."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from spikevox_neuro import defaults
from spikevox_neuro.cli import options
from spikevox_neuro.simulators.registry import backends_in

_MANIFEST = click.argument("manifest", type=options.FILE)
_TASK = click.option("--task", help="Use only this task.")
_SEED = click.option("--seed", type=click.IntRange(0, 2**32), default=0)


@click.group()
def screen() -> None:
    """Train and test very small classifiers of voices. For research; it gives no diagnosis.

    MANIFEST is a CSV file with the columns file, speaker and label, and perhaps task, age and sex.
    """


@screen.command()
@_MANIFEST
@_TASK
@click.option("--repeats", type=click.IntRange(1, 1000), default=10, help="Of the five folds.")
@click.option("--shuffles", type=click.IntRange(1, 100_000), default=99, help="Of the labels.")
@click.option(
    "--grid", is_flag=True, help="Add every network on every statistic. It takes minutes."
)
@click.option("--backends", default="", help="Add the networks as spikes, on sim, lava or both.")
@click.option("--hardware", default=defaults.HARDWARE, help="What prices those spikes.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for the report, as Markdown with plots and as JSON.",
)
@_SEED
@options.json
def evaluate(
    manifest: Path,
    task: str | None,
    backends: str,
    out: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Validate by speaker, beside an age-and-sex baseline and shuffled labels."""
    from spikevox_neuro.apps.screening import evaluation
    from spikevox_neuro.apps.screening.cohort import load_cohort
    from spikevox_neuro.apps.screening.report import SCREENING_FILES, summary, write_screening
    from spikevox_neuro.reporting.document import printable, show

    options.check_outputs("out", SCREENING_FILES)
    result = evaluation.evaluate_cohort(
        load_cohort(manifest, task),
        backends=backends_in(backends),
        progress=lambda step: click.echo(printable(step), err=True),
        **settings,
    )
    if as_json:
        options.print_json(result)
    else:
        show(summary(result))
    if out:
        write_screening(result, out)
        click.echo(f"Wrote {out / 'screening.md'}, with JSON beside it.", err=True)


@screen.command()
@_MANIFEST
@click.option("-o", "--out", required=True, type=options.NEW_FILE, help="The model, a JSON file.")
@_TASK
@click.option("--hidden-layers", type=click.IntRange(0, 2), default=0, help="DNN-0L, 1L or 2L.")
@_SEED
@options.json
def train(
    manifest: Path, out: Path, task: str | None, hidden_layers: int, seed: int, as_json: bool
) -> None:
    """Train a classifier for each task, and one for all the tasks together."""
    from spikevox_neuro.apps.screening.classifier import CLASSIFIERS_FILE, train_classifiers
    from spikevox_neuro.apps.screening.cohort import load_cohort
    from spikevox_neuro.apps.screening.report import model_summary
    from spikevox_neuro.reporting.document import show

    options.check_outputs("out", CLASSIFIERS_FILE)
    model = train_classifiers(load_cohort(manifest, task), hidden_layers, seed)
    model.save(out)
    if as_json:
        rows = [
            {"tasks": c.tasks, "features": c.features, "parameters": c.parameters}
            for c in model.classifiers
        ]
        options.print_json({"model": str(out), "labels": model.labels, "classifiers": rows})
    else:
        show(model_summary(model))


@screen.command()
@click.argument("model", type=options.FILE)
@click.argument(
    "sources", metavar="AUDIO_OR_MANIFEST...", nargs=-1, required=True, type=options.FILE
)
@click.option("--task", help="The task of the recordings, if the model knows several.")
@click.option("--backend", type=options.choice("cpu", "sim", "lava"), default="cpu")
@options.json
def predict(
    model: Path, sources: tuple[Path, ...], task: str | None, backend: str, as_json: bool
) -> None:
    """Apply a trained model to recordings, or to a manifest's speakers."""
    from spikevox_neuro.apps.screening import classifier
    from spikevox_neuro.apps.screening.report import prediction_summary
    from spikevox_neuro.reporting.document import show

    found = classifier.classify(classifier.load_classifiers(model), sources, task, backend)
    if as_json:
        options.print_json({"predictions": [*map(asdict, found)], "notice": classifier.NOTICE})
    else:
        show(prediction_summary(found))
