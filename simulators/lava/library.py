"""The one place that imports Lava.

Lava 0.10.0 is archived. It fails to import on today's Python, because a dataclass has an
unhashable default, and wherever a multiprocessing start method is already set. Both are mended
here without touching its files.
"""

import dataclasses
import importlib
import multiprocessing
import sys
from typing import Any
from unittest import mock

_dataclass = dataclasses.dataclass


def _with_hash(cls: Any) -> Any:
    return _dataclass(cls, unsafe_hash=cls.__name__ == "ByteEncoder")


if "lava.magma.runtime.message_infrastructure.multiprocessing" not in sys.modules:
    multiprocessing.set_start_method(None, force=True)
    # Everything that var_model imports goes first, so that the patch meets that one file alone.
    importlib.import_module("lava.magma.compiler.mappable_interface")
    importlib.import_module("lava.magma.core.process.ports.connection_config")
    importlib.import_module("lava.magma.core.process.variable")
    with mock.patch("dataclasses.dataclass", _with_hash):
        importlib.import_module("lava.magma.compiler.var_model")

from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyInPort, PyOutPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.resources import CPU
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2SimCfg
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol
from lava.magma.runtime.message_infrastructure import multiprocessing as infrastructure
from lava.proc.dense.models import PyDenseModelBitAcc
from lava.proc.dense.process import Dense
from lava.proc.lif.models import PyLifModelBitAcc
from lava.proc.lif.process import LIF
from lava.utils.weightutils import SignMode

__all__ = [
    "CPU",
    "LIF",
    "AbstractProcess",
    "Dense",
    "InPort",
    "LavaPyType",
    "Loihi2SimCfg",
    "LoihiProtocol",
    "OutPort",
    "PyDenseModelBitAcc",
    "PyInPort",
    "PyLifModelBitAcc",
    "PyLoihiProcessModel",
    "PyOutPort",
    "RunSteps",
    "SignMode",
    "infrastructure",
]
