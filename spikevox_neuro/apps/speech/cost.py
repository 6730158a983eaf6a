"""What a request spent: wav2vec 2.0 and the heads by their sizes, and a backend by its counts."""

from collections.abc import Sequence

from spikevox_neuro.apps.speech import acoustic_shape as shape
from spikevox_neuro.apps.speech.result import Spent
from spikevox_neuro.energy.cost import workload_of
from spikevox_neuro.energy.pricing import arithmetic_pj
from spikevox_neuro.ir.activity import Activity
from spikevox_neuro.ir.counts import Count, total
from spikevox_neuro.models.model import Model


def spent(part: str, count: Count) -> Spent:
    return Spent(
        part=part,
        acs=round(count.acs),
        macs=round(count.macs),
        operations=round(count.operations),
        energy_pj=round(arithmetic_pj(count)),
    )


def spent_by(model: Model, activity: Activity) -> Spent:
    """`model` is the one that ran: a converted model, or a dense twin."""
    if not activity.steps:
        return spent(model.name, Count())
    return spent(model.name, workload_of(model, activity).total / (1 / activity.steps))


def acoustic_count(passes: Sequence[int]) -> Count:
    """wav2vec 2.0 on passes of these many frames. A GELU or an exponential is one look-up."""
    return total(map(_one_pass, passes))


def _one_pass(frames: int) -> Count:
    d, steps, macs, activations = shape.WIDTH, frames, 0, 0
    for index, (size, stride) in reversed(list(enumerate(shape.CONVOLUTIONS))):
        macs += steps * shape.CHANNELS * size * (shape.CHANNELS if index else 1)
        activations += steps * shape.CHANNELS
        steps = (steps - 1) * stride + size
    position = d * d // shape.POSITION_GROUPS * shape.POSITION_SIZE
    layer = 4 * d * d + 2 * d * shape.HIDDEN + 2 * d * frames
    macs += frames * (shape.CHANNELS * d + position + shape.LAYERS * layer + d * shape.LETTERS)
    scores = shape.LAYERS * shape.HEADS * frames * frames
    normed = frames * (shape.CHANNELS + d + 2 * shape.LAYERS * d)
    biases = frames * shape.LAYERS * (5 * d + shape.HIDDEN)
    return Count(
        macs=macs,
        adds=5 * normed + biases + 3 * scores,
        multiplies=3 * normed,
        lookups=activations + frames * (d + shape.LAYERS * shape.HIDDEN) + scores,
    )
