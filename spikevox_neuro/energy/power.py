"""Joules from the machine's own counters, RAPL and NVML, through the Zeus library."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Measured:
    """What whole processors drew during a run, their idle power and other programs included."""

    joules: dict[str, float] = field(default_factory=dict)
    """For each of cpu, dram and gpu that has a counter."""
    joules_per_token: float | None = None
    not_measured: str | None = None


class EnergyMonitor:
    def __init__(self) -> None:
        self._monitor: Any = None
        self._missing = "neither RAPL nor NVML can be read here"
        try:
            from zeus.device import get_cpus, get_gpus
            from zeus.exception import ZeusBaseError
        except ImportError:
            self._missing = "pip install 'spikevox-neuro[power]' to read RAPL and NVML"
            return
        counters = 0
        for devices in (get_cpus, get_gpus):
            with suppress(ZeusBaseError):
                counters += len(devices())
        if counters:
            from zeus.monitor import ZeusMonitor  # it imports scikit-learn, which takes a second

            monitor = ZeusMonitor()
            self._monitor = monitor if monitor.cpu_indices or monitor.gpu_indices else None

    @contextmanager
    def measuring(self, tokens: int) -> Iterator[Measured]:
        """The result is filled in when the block ends."""
        result = Measured(not_measured=self._missing)
        if self._monitor is None:
            yield result
            return
        # A backend returns its values on the CPU, so there is no GPU work to wait for.
        self._monitor.begin_window("run", sync_execution=False, restart=True)
        yield result
        read = self._monitor.end_window("run", sync_execution=False)
        parts = {"cpu": read.cpu_energy, "dram": read.dram_energy, "gpu": read.gpu_energy}
        result.joules = {name: float(sum(own.values())) for name, own in parts.items() if own}
        total = sum(result.joules.values())
        result.joules_per_token = total / tokens if total > 0 else None
        result.not_measured = None if total > 0 else "the run was too short for the counters"
