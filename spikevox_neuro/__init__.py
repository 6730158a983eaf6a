"""Spiking language models on neuromorphic hardware, with honest energy figures."""

from pathlib import Path

__version__ = "0.4.0"

# In a checkout, `converters`, `simulators` and `profiles` lie beside this package, not in it.
_ROOT = Path(__file__).resolve().parent.parent
if (_ROOT / "pyproject.toml").is_file() and (_ROOT / "simulators").is_dir():
    __path__.append(str(_ROOT))
