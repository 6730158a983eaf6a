"""The one place that imports Lava.

Lava 0.10.0 is archived. It fails to import on today's Python, because a dataclass has an
unhashable default, and wherever a multiprocessing start method is already set. Its Conv and its
reshaping ports fail on numpy 2. All of that is mended here without touching its files.
"""

import dataclasses
import importlib
import multiprocessing
import sys
from functools import partial
from typing import Any
from unittest import mock

import numpy as np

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
from lava.magma.core.process.ports.ports import InPort, OutPort, ReshapePort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.resources import CPU
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2SimCfg
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol
from lava.magma.runtime.message_infrastructure import multiprocessing as infrastructure
from lava.proc.conv.models import AbstractPyConvModel, PyConvModelFixed
from lava.proc.conv.process import Conv
from lava.proc.dense.models import PyDenseModelBitAcc
from lava.proc.dense.process import Dense
from lava.proc.lif.models import PyLifModelBitAcc
from lava.proc.lif.process import LIF
from lava.proc.sdn.models import PyDeltaModelFixed, PySigmaDeltaModelFixed, PySigmaModelFixed
from lava.proc.sdn.process import Delta, Sigma, SigmaDelta
from lava.proc.sparse.models import PyDelaySparseModelBitAcc, PySparseModelBitAcc
from lava.proc.sparse.process import DelaySparse, Sparse
from lava.utils.weightutils import SignMode

# Lava passes a keyword that numpy has dropped.
ReshapePort.get_transform_func_fwd = lambda port: partial(np.reshape, shape=port.shape)
ReshapePort.get_transform_func_bwd = lambda port: partial(np.reshape, shape=port.old_shape)
# It keeps a convolution's geometry in bytes, which numpy refuses to add to a size above 127.
for _field in "kernel_size", "stride", "padding", "dilation", "groups":
    getattr(AbstractPyConvModel, _field).d_type = np.int32

STOCK_MODELS = {
    Conv: PyConvModelFixed,
    DelaySparse: PyDelaySparseModelBitAcc,
    Delta: PyDeltaModelFixed,
    Dense: PyDenseModelBitAcc,
    LIF: PyLifModelBitAcc,
    Sigma: PySigmaModelFixed,
    SigmaDelta: PySigmaDeltaModelFixed,
    Sparse: PySparseModelBitAcc,
}
"""Lava's own fixed-point model of each of its Processes that we use."""

__all__ = [
    "CPU",
    "LIF",
    "STOCK_MODELS",
    "AbstractProcess",
    "Conv",
    "DelaySparse",
    "Delta",
    "Dense",
    "InPort",
    "LavaPyType",
    "Loihi2SimCfg",
    "LoihiProtocol",
    "OutPort",
    "PyInPort",
    "PyLoihiProcessModel",
    "PyOutPort",
    "RunSteps",
    "Sigma",
    "SigmaDelta",
    "SignMode",
    "Sparse",
    "infrastructure",
]
