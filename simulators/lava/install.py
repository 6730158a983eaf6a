"""Whether Lava is installed, and how to install it."""

import os

INSTALL_LAVA = "python -m pip install --ignore-requires-python --no-deps lava-nc==0.10.0 asteval"
_DISTRIBUTION = "lava-nc"


def lava_missing() -> str | None:
    """Why Lava cannot run here, if it cannot."""
    import importlib.metadata

    if os.name != "posix":
        return "Lava needs Linux or macOS."
    try:
        importlib.metadata.version(_DISTRIBUTION)
    except importlib.metadata.PackageNotFoundError:
        return f"Lava is not installed. Add it with: {INSTALL_LAVA}"
    return None
