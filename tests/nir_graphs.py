"""Small NIR graphs, and feeding them."""

from itertools import pairwise

import nir
import numpy as np

from spikevox_neuro import api


def chain(width, *nodes):
    named = {"input": nir.Input(np.array(np.atleast_1d(width)))}
    named |= {f"n{index}": node for index, node in enumerate(nodes)}
    named["output"] = nir.Output(np.array([1]))
    return nir.NIRGraph(named, list(pairwise(named)), type_check=False)


def lif(size=1, tau=4.0, threshold=1.0):
    ones = np.ones(size)
    return nir.LIF(tau=tau * ones, r=tau * ones, v_leak=0 * ones, v_threshold=threshold * ones)


def spikes(steps, width, rate=0.2):
    return np.random.default_rng(1).random((steps, width)) < rate


def fed(network, backend, x, read=None, sequences=1):
    with api.open_backend(network, backend) as running:
        states = [running.new_state() for _ in range(sequences)]
        return running.feed({"input": x}, states, read=read)
