"""Small networks for the NetX and stock Lava tests: as `.net` layers, and as NIR graphs."""

from itertools import pairwise

import h5py
import nir
import numpy as np
from support import shared

from spikevox_neuro import api

CUBA = {"type": "CUBA", "iDecay": 4096, "vDecay": 1024, "vThMant": 80, "refDelay": 1}
LASTING = CUBA | {"iDecay": 2000, "vThMant": 200}
SDNN = {"type": "SDNN", "activation": "relu", "vThMant": 3}


def write_net(path, layers):
    with h5py.File(path, "w") as file:
        for index, layer in enumerate(layers):
            own = {f"neuron/{key}": value for key, value in layer.get("neuron", {}).items()}
            for key, value in (layer | own).items():
                if key != "neuron":
                    file[f"layer/{index}/{key}"] = value
    return path


def net_cases():
    """Each is its layers, and the range of its inputs."""
    random = np.random.default_rng(0)

    def even(*shape, low=-40, high=60):
        return 2.0 * random.integers(low, high + 1, shape)

    def dense(inputs, size, neuron=CUBA, **fields):
        layer = {"type": "dense", "shape": [size], "weight": even(size, inputs), "neuron": neuron}
        return layer | fields

    def conv(shape, kernel, neuron=CUBA, **fields):
        path = {"stride": [1, 1], "padding": [0, 0], "dilation": [1, 1], "groups": 1}
        weight = even(*kernel, low=-25, high=30)
        return {"type": "conv", "shape": shape, "weight": weight, "neuron": neuron} | path | fields

    def plain(*shape):
        return {"type": "input", "shape": shape}

    flatten, spikes = {"type": "flatten", "shape": [1, 1, 1]}, (0, 1)
    pool = {"type": "pool", "shape": [2, 3, 3], "stride": [2, 2], "neuron": CUBA}
    strided = {"stride": [2, 1], "padding": [1, 0], "dilation": [1, 2], "groups": 2}
    extremes = dense(9, 7, bias=even(7, low=-9, high=9))
    extremes["weight"][0, :2] = -256, 254
    readout = {key: value for key, value in dense(6, 3).items() if key != "neuron"}
    learned = LASTING | {"vDecay": random.integers(0, 4096, 6), "iDecay": range(3000, 3006)}
    return {
        "dense": ([extremes, dense(7, 5, LASTING, bias=even(5, low=-2, high=4))], spikes),
        "odd weights": ([dense(9, 6, weight=even(6, 9) / 2)], spikes),
        "learned decays": ([dense(9, 6, learned)], spikes),
        "wgtExp": ([dense(9, 6, CUBA | {"wgtExp": 2, "vThMant": 400})], spikes),
        "recurrent": ([dense(9, 6, type="dense_rec", weight_rec=-even(6, 6))], spikes),
        "readout": ([dense(9, 6), readout], spikes),
        "delays": (
            [
                dense(9, 7, delay=random.integers(0, 4, 7)),
                dense(7, 6, delay=random.integers(0, 4, 7)),
                dense(6, 5, delay=random.integers(0, 3, (5, 6))),
            ],
            spikes,
        ),
        "convolution": (
            [
                plain(4, 6, 7) | {"neuron": CUBA},
                conv([6, 3, 5], (6, 2, 3, 2), bias=even(6, low=-20, high=9), **strided),
                conv([3, 2, 3], (3, 6, 2, 3)),
                flatten,
                dense(18, 5),
            ],
            (-20, 90),
        ),
        "delayed convolution": (
            [plain(2, 4, 5), conv([3, 3, 4], (3, 2, 2, 2), delay=[2, 0, 1])],
            spikes,
        ),
        "pool": ([plain(2, 5, 6), pool | {"weight": np.full((1, 1, 2, 2), 44)}], spikes),
        "sigma-delta": (
            [
                plain(2, 4, 5) | {"neuron": SDNN},
                conv([3, 3, 4], (3, 2, 2, 2), SDNN, bias=[8, -2, 5]),
                flatten,
                dense(36, 6, SDNN, bias=even(6), weight=even(6, 36, low=-4, high=4)),
                dense(6, 2, SDNN | {"sigma_output": True}),
            ],
            (-20, 20),
        ),
    }


def drawn(model, span=(0, 1), steps=40):
    return np.random.default_rng(1).integers(
        span[0], span[1] + 1, (steps, model.config.input.width)
    )


def outputs(model, x, backend="sim", read="output"):
    with api.open_backend(model, backend) as running:
        return running.feed({"input": x}, running.new_state(), read=[read])[read]


def chain(shape, *nodes):
    named = {"input": nir.Input(np.array(np.atleast_1d(shape)))}
    named |= {f"n{index}": node for index, node in enumerate(nodes)}
    named["output"] = nir.Output(np.array([1]))
    return nir.NIRGraph(named, list(pairwise(named)), type_check=False)


def leaky(*shape, tau=8.0):
    ones = np.ones(shape)
    return nir.LIF(tau=tau * ones, r=tau * ones, v_leak=0 * ones, v_threshold=ones)


def affine(inputs, size, bias=0.05):
    random = np.random.default_rng(inputs * size)
    return nir.Affine(random.normal(0.05, 0.25, (size, inputs)), random.normal(0, bias, size))


def snntorch_network(name):
    """Modules with a zero reset: the manual's first example, and a CNN with both pools."""
    import snntorch
    import torch
    from torch import nn

    def neurons(**last):
        return snntorch.Leaky(0.9, reset_mechanism="zero", init_hidden=True, **last)

    torch.manual_seed(0)
    if name == "linear":
        shape, layers = (16,), [nn.Linear(16, 8)]
    else:
        shape, layers = (2, 12, 12), [nn.Conv2d(2, 4, 3, padding=1), neurons(), nn.MaxPool2d(2)]
        layers += [nn.Conv2d(4, 4, 3), neurons(), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(16, 8)]
    module = nn.Sequential(*layers, neurons(output=True))
    return api.from_torch(module, (torch.rand(2, 20, *shape) < 0.5).float())


def paper_network(name):
    return api.load_network(shared("nir") / f"{name}.nir", 1 if "cnn" in name else 1e-4)
