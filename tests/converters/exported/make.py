"""Write a small network of each library as NIR, with its own exporter and its own output.

Made with norse 1.1.0, sinabs 3.1.3 and spikingjelly 2.0.0. They are not among the development
dependencies: Norse needs `torch.jit.script`, Sinabs an older NIR, and SpikingJelly much else.
"""

from pathlib import Path

import nir
import numpy as np
import torch
from torch import nn


def norse():
    torch.jit.script = lambda function: function  # PyTorch has dropped it
    import norse.torch as library

    def cell(size):
        ones = torch.ones(size)
        constants = {"tau_mem_inv": 300 * ones, "v_th": 0.2 * ones, "v_leak": 0 * ones}
        return library.LIFBoxCell(library.LIFBoxParameters(**constants))

    net = library.SequentialState(nn.Linear(16, 12), cell(12), nn.Linear(12, 4), cell(4))
    x, state, outputs = prepared(net, 16), None, []
    for step in x.unbind(1):
        spikes, state = net(step, state)
        outputs.append(spikes)
    return library.to_nir(net, x[:1, 0], dt=1), x, torch.stack(outputs, 1)


def sinabs():
    import sinabs as library
    from sinabs import activation, layers

    def cell():
        options = {"spike_fn": activation.SingleSpike, "reset_fn": activation.MembraneReset()}
        return layers.IAFSqueeze(batch_size=1, **options)

    convolving = nn.Conv2d(1, 3, 3, padding=1), cell(), layers.SumPool2d(2), nn.Flatten()
    net = nn.Sequential(*convolving, nn.Linear(12, 4), cell())
    x, outputs = prepared(net, 1, 4, 4), []
    for sample in x:
        library.reset_states(net)
        outputs.append(net(sample))
    graph = library.to_nir(net, x[0, :1])
    graph.infer_types()  # a graph without its shapes cannot be written
    return graph, x, torch.stack(outputs)


def spikingjelly():
    from spikingjelly.activation_based import neuron, nir_exchange

    convolving = nn.Conv2d(1, 3, 3, padding=1), neuron.IFNode(), nn.AvgPool2d(2), nn.Flatten()
    net = nn.Sequential(*convolving, nn.Linear(12, 4), neuron.LIFNode(3.0, v_threshold=0.2))
    x = prepared(net, 1, 4, 4)
    graph = nir_exchange.export_to_nir(net, x[:, 0], dt=1e-4)
    return graph, x, torch.stack([net(step) for step in x.unbind(1)], 1)


def prepared(net, *shape):
    """Input spikes [sample, step, …], and weights with which they fire every layer."""
    for name, weight in net.named_parameters():
        if name.endswith("weight"):
            nn.init.uniform_(weight, -0.2, 0.4)
    return (torch.rand(8, 30, *shape) < 0.3).float()


if __name__ == "__main__":
    for make in norse, sinabs, spikingjelly:
        torch.manual_seed(0)
        with torch.no_grad():
            graph, inputs, outputs = make()
        path = Path(__file__).with_name(make.__name__)
        nir.write(path.with_suffix(".nir"), graph)
        np.savez_compressed(path, inputs=inputs.bool(), outputs=outputs.bool())
