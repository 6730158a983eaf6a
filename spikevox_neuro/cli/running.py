"""The commands that run a model: `run` and `generate`."""

from pathlib import Path
from typing import Any

import click

from spikevox_neuro.cli import options
from spikevox_neuro.errors import InputError

_SHOWN_OUTPUTS = 20


@click.command()
@options.model
@options.network
@options.inputs
@options.backend
@options.stepwise
@click.option(
    "--trace", type=options.NEW_FILE, help="Also write logits and spikes to this HDF5 file."
)
@options.device
@options.lava
@options.json
def run(
    backend: str | None, stepwise: bool, trace: Path | None, as_json: bool, **settings: Any
) -> None:
    """Measure perplexity and speed on text, or run any model on --inputs."""
    from spikevox_neuro.lm.backends import open_backend
    from spikevox_neuro.lm.evaluation import score
    from spikevox_neuro.lm.traces import TRACE_FILE
    from spikevox_neuro.reporting.units import figure

    model, lines, _ = options.opened(settings)
    options.check_outputs("trace", TRACE_FILE)
    if lines is None:
        raise InputError("Give the tokens to run, with --text or --ids, or else --inputs.")
    with open_backend(model, backend, **settings) as running:
        result = score(model, running, lines, stepwise, trace)
    if as_json:
        options.print_json(result)
        return
    scored = f"perplexity {figure(result.perplexity)}, " if result.perplexity else ""
    click.echo(
        f"{result.tokens:,} tokens on {result.backend}: {scored}"
        f"{figure(result.tokens_per_s)} tokens/s (measured)."
    )
    if totals := result.output_totals:
        shown = " ".join(f"{total:.6g}" for total in totals[:_SHOWN_OUTPUTS])
        click.echo(f"Each output's total: {shown}{' …' * (len(totals) > _SHOWN_OUTPUTS)}")


@click.command()
@options.model
@click.option("--prompt", default="", help="Text to continue.")
@click.option("--count", type=click.IntRange(1, 10_000), default=1, help="How many samples.")
@click.option("--tokens", type=options.COUNT, default=64, help="Most tokens in a sample.")
@click.option(
    "--temperature", type=click.FloatRange(min=0), default=0.8, help="0 takes the likeliest."
)
@click.option(
    "--top-k", type=click.IntRange(min=0), default=40, help="Draw among this many; 0 is all."
)
@click.option("--seed", type=click.IntRange(min=0), default=0)
@options.backend
@options.device
@options.lava
@options.json
def generate(
    source: str,
    dialect: Any,
    tokenizer: str | None,
    prompt: str,
    count: int,
    tokens: int,
    temperature: float,
    top_k: int,
    seed: int,
    backend: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Sample text."""
    from spikevox_neuro.lm import generation
    from spikevox_neuro.lm.backends import open_backend
    from spikevox_neuro.lm.loading import load_model
    from spikevox_neuro.reporting.document import printable

    model = options.tell(load_model(source, dialect, tokenizer))
    with open_backend(model, backend, **settings) as running:
        result = generation.generate(
            model, running, prompt, count, tokens, temperature, top_k or None, seed
        )
    if as_json:
        options.print_json(result)
        return
    for sample in result.samples:
        click.echo(
            " ".join(map(str, sample.ids)) if sample.text is None else printable(sample.text)
        )
