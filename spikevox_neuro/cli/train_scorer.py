"""`train-scorer`: the speech models from their corpora."""

from pathlib import Path

import click

from spikevox_neuro.apps.speech.phones import SCORERS
from spikevox_neuro.cli import options, speech_options


@click.command("train-scorer")
@click.argument("data", type=speech_options.FOLDER)
@click.option(
    "--work",
    type=options.FOLDER,
    required=True,
    help="A folder for the corpus and its cache: 8 GB.",
)
@click.option("-o", "--out", type=options.FOLDER, required=True)
@click.option("--front-end", type=options.choice(*SCORERS), default="wav2vec")
def train_scorer(data: Path, work: Path, out: Path, front_end: str) -> None:
    """Rebuild a front end's models: its phone heads or acoustic models, scorers and fluency model.

    DATA holds the folders speechocean762, librispeech, sentences and kokoro (the voices of the npm
    package kokoro-js). Running it again resumes.
    """
    from spikevox_neuro.apps.speech.training.rebuild import rebuild
    from spikevox_neuro.apps.speech.training.rebuild_spiking import rebuild_spiking

    build = rebuild_spiking if front_end == "spiking" else rebuild
    build(data, work, out, lambda line: click.echo(line, err=True))
    click.echo(f"Wrote the models of the front end {front_end} to {out}.")
