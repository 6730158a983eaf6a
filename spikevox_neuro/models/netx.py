"""A NetX file as a model."""

from pathlib import Path

from spikevox_neuro.converters.importers.netx import import_netx
from spikevox_neuro.converters.lowering.network import lower_network
from spikevox_neuro.errors import InputError
from spikevox_neuro.files import legible
from spikevox_neuro.ir.signals import Signal
from spikevox_neuro.models.families.network import NetworkConfig
from spikevox_neuro.models.model import Model


class NetXConfig(NetworkConfig):
    family = architecture = "netx"


def netx_model(path: Path, given: Signal | None = None, pipelined: bool = False) -> Model:
    """`given` and `pipelined` are those of `import_netx`."""
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    network, notes = import_netx(path, given, pipelined)
    config, graph = NetXConfig(network=network), lower_network(network)
    return Model(legible(path.stem), config, dict, graph=graph, path=path, notes=tuple(notes))
