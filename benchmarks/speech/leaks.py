"""Memory and descriptors of this process and Lava's over 10,000 short scoring requests."""

from pathlib import Path

import psutil

from benchmarks.common import record
from spikevox_neuro import api

REQUESTS, WARM_UP = 10_000, 500
RECORDING = Path(__file__).parents[2] / "tests" / "recordings" / "word.ogg"


def held():
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return {
        "processes": len(family),
        "resident_mb": round(sum(one.memory_info().rss for one in family) / 2**20, 1),
        "descriptors": sum(one.num_fds() for one in family),
    }


def main():
    found = {}
    with api.Analyser() as analyser:
        utterance = analyser.prepare(RECORDING, "Yellow lemon.")
        for done in range(1, WARM_UP + REQUESTS + 1):
            analyser.score(utterance, "lava")
            if done in (WARM_UP, WARM_UP + REQUESTS // 2, WARM_UP + REQUESTS):
                found[f"after {done - WARM_UP}"] = held()
    record("leaks", found)


if __name__ == "__main__":
    main()
