"""What this processor can do."""

from functools import cache

from llvmlite.binding import get_host_cpu_features


@cache
def cpu_features() -> frozenset[str]:
    """By LLVM's names, such as avx512vnni."""
    return frozenset(name for name, present in get_host_cpu_features().items() if present)
