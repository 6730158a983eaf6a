"""The Python API. `api.pyi` lists its names, and each is imported when it is first used."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub("spikevox_neuro", __file__)
