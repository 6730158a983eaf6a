"""Runs each `NAME.net` here on lava-dl's own loader, from `NAME.in.npy` to `NAME.out.npy`."""

import sys
from pathlib import Path
from unittest import mock

import numpy as np

from spikevox_neuro.simulators.lava import library as lava

# lava-dl imports its object detection, whose libraries the loader does not need.
sys.modules["lava.lib.dl.slayer.object_detection"] = mock.Mock()

from lava.lib.dl import netx  # noqa: E402
from lava.proc.io import sink, source  # noqa: E402

for path in Path().glob("*.net"):
    x = np.load(path.with_suffix(".in.npy"))
    # One reset of each layer, as the first input reaches it, undoes what its bias did before.
    probe = netx.hdf5.Network(str(path))
    has_input_neurons = probe.in_layer.block == "Input"
    net = netx.hdf5.Network(str(path), reset_interval=1024, reset_offset=int(not has_input_neurons))
    late = len(net) - has_input_neurons
    frames = x.reshape(
        len(x), *net.in_layer.shape[::-1] if has_input_neurons else net.inp.shape[::-1]
    )
    feeder = source.RingBuffer(data=frames.T.astype(np.int32))
    recorder = sink.RingBuffer(shape=net.out.shape, buffer=len(x) + late)
    feeder.s_out.connect(net.in_layer.neuron.a_in if has_input_neurons else net.inp)
    net.out.connect(recorder.a_in)
    net.run(lava.RunSteps(len(x) + late), lava.Loihi2SimCfg(select_tag="fixed_pt"))
    np.save(path.with_suffix(".out.npy"), recorder.data.get().T[late:].reshape(len(x), -1))
    net.stop()
