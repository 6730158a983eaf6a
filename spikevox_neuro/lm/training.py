"""Training a model on a text file, converting it and saving it."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch

from spikevox_neuro.errors import InputError
from spikevox_neuro.files import legible, read_lines
from spikevox_neuro.lm.conversion import convert
from spikevox_neuro.lm.loading import tokenizer_of, with_twin
from spikevox_neuro.lm.sequences import from_text
from spikevox_neuro.models.build import find_device, model_with, new_model, weights_of
from spikevox_neuro.models.config import ModelConfig
from spikevox_neuro.models.model import Model
from spikevox_neuro.models.storage import MODEL_FILE, save_model
from spikevox_neuro.models.tokenizer import MAX_TEXT_LINE, Tokenizer
from spikevox_neuro.outputs import check_output
from spikevox_neuro.training.banks import balance_banks
from spikevox_neuro.training.corpus import batches, renamed
from spikevox_neuro.training.recipe import Recipe
from spikevox_neuro.training.trainer import Trainer, Update

_CALIBRATION_LINES = 1000


def train(
    text: Path,
    out: Path,
    recipe: Recipe | None = None,
    *,
    tokenizer: Tokenizer | None = None,
    teacher: Model | None = None,
    start_from: Model | None = None,
    twin: str | Path | None = None,
    device: str | None = None,
    report: Callable[[Update], None] = lambda update: None,
) -> Model:
    """Train on the lines of `text` and write `out`, resuming from `<out>.checkpoint` if it exists.

    The tokenizer is that of `start_from` or `teacher`, or the one given, or learned from the text.
    `start_from` also sets the architecture and sizes. The default device is a GPU if there is one.
    """
    check_output(out, MODEL_FILE)
    recipe = recipe or Recipe()
    where = find_device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
    lines = renamed(read_lines(text, MAX_TEXT_LINE), recipe.rename)
    given = [tokenizer_of(model) for model in (start_from, teacher) if model]
    given += [tokenizer] if tokenizer else []
    if len({known.definition for known in given}) > 1:
        raise InputError(
            "The teacher, the starting model and the tokenizer must share their tokens."
        )
    tokenizer = given[0] if given else Tokenizer.train(lines, recipe.vocabulary)
    config = ModelConfig.sized(
        recipe.architecture, tokenizer.size, recipe.width, recipe.layers, recipe.banks
    )
    if start_from:
        config = start_from.config
        recipe = recipe.model_copy(
            update=config.model_dump(include={"architecture", "width", "layers", "banks"})
        )
    if teacher and teacher.config.vocabulary != config.vocabulary:
        raise InputError(
            f"The teacher has {teacher.config.vocabulary} logits, not {config.vocabulary}."
        )
    # Made before the training, so that a wrong twin costs no time.
    model = with_twin(Model(legible(out.stem), config, dict, tokenizer, path=out), twin)

    updates = batches(lines, tokenizer, recipe)
    torch.manual_seed(recipe.seed)
    if start_from:
        module = model_with(config, {n: w.copy() for n, w in start_from.weights().items()})
    else:
        module = new_model(config)
        balance_banks(module, updates)
    guide = model_with(teacher.config, teacher.weights()) if teacher else None
    trainer = Trainer(module, updates, recipe, where, guide, pretrained=start_from is not None)
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    trainer.run(checkpoint, report)

    weights = weights_of(module)
    run = {
        **recipe.model_dump(mode="json"),
        "tokens": sum(block.size - len(block) for batch in updates for block in batch),
        "cpu_s": round(trainer.cpu_s),
        "teacher": teacher and teacher.name,
        "start_from": start_from and start_from.name,
    }
    model = replace(model, stored=lambda: weights, history={"training": run})
    if config.architecture != "dense":
        spread = lines[:: max(1, len(lines) // _CALIBRATION_LINES)]
        # A layer past the bound is reported in the file; refusing would throw the training away.
        model = convert(model, from_text(model, spread), max_error=math.inf)
    save_model(model, out)
    checkpoint.unlink()
    return model
