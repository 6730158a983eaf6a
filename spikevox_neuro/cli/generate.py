"""`generate`: sampled text."""

from typing import Any

import click

from spikevox_neuro import api
from spikevox_neuro.cli import options
from spikevox_neuro.models.loading import load_model
from spikevox_neuro.pipeline.backends import open_backend
from spikevox_neuro.reporting.document import printable


@click.command()
@options.model
@click.option("--prompt", default="", help="Text to continue.")
@click.option("--count", type=click.IntRange(1, 10_000), default=1, help="How many samples.")
@click.option("--tokens", type=options.COUNT, default=64, help="The maximum tokens in a sample.")
@click.option("--temperature", type=click.FloatRange(min=0), default=0.8, help="0 is greedy.")
@click.option("--top-k", type=click.IntRange(min=0), default=40, help="0 keeps all tokens.")
@click.option("--seed", type=click.IntRange(min=0), default=0)
@options.backend
@options.device
@options.lava
@options.json
def generate(backend: str | None, top_k: int, as_json: bool, **settings: Any) -> None:
    """Sample text."""
    model = load_model(**options.take(settings, *options.CHECKPOINT))
    sampling = options.take(settings, "prompt", "count", "tokens", "temperature", "seed")
    with open_backend(model, backend, **settings) as running:
        result = api.generate(model, running, top_k=top_k or None, **sampling)
    if as_json:
        options.print_json(result)
        return
    for sample in result.samples:
        click.echo(
            " ".join(map(str, sample.ids)) if sample.text is None else printable(sample.text)
        )
