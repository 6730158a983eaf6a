"""A small classifier and labelled samples, whose results can be worked out with NumPy alone."""

import nir
import numpy as np


def classifier(weight=1.0):
    """Each of three neurons sums two of six inputs, and fires once it has had two spikes."""
    synapses = nir.Linear(weight * np.repeat(np.eye(3), 2, axis=1))
    return nir.NIRGraph.from_list(synapses, nir.IF(r=np.ones(3), v_threshold=np.full(3, 1.5)))


def samples(count=24, steps=13):
    """Spikes [sample, step, 3, 2] and labels. A class's own inputs are more active."""
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, count)
    rates = 0.08 + 0.15 * np.eye(3)[labels, None, :, None]
    return (random.random((count, steps, 3, 2)) < rates).astype(np.float32), labels


def spikes(inputs):
    potentials, fired = 0, []
    for step in inputs.sum(axis=3).swapaxes(0, 1):
        fired.append((potentials := potentials + step) > 1.5)
        potentials = potentials * ~fired[-1]
    return np.stack(fired, axis=1)


def accuracy(inputs, labels):
    totals = spikes(inputs).sum(axis=1)
    return np.mean((totals.argmax(axis=1) == labels) & (np.ptp(totals, axis=1) > 0))
