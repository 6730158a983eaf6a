import json
import lzma
import os

import pytest
import torch
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from speaking import SENTENCE, WRONG
from support import random_weights, shared

from spikevox_neuro import api
from spikevox_neuro.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# The test files run side by side, and idle threads that spin would starve the others.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"}
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("checkpoint") / "tiny.pth"
    torch.save(random_weights(), path)
    return path


@pytest.fixture(scope="session")
def tiny(checkpoint):
    """A converted model of the released architecture: 2 blocks, 24 wide, 40 tokens."""
    return api.convert(api.load_model(checkpoint))


@pytest.fixture(scope="session")
def tiny_file(tiny, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "tiny.h5"
    api.save_model(tiny, path)
    return path


@pytest.fixture(scope="session")
def valid_lines():
    return lzma.decompress(shared("sentences/valid.txt.xz").read_bytes()).decode().splitlines()


class Command:
    """The `spikevox` command, run in this process."""

    def __call__(self, *arguments):
        result = self._invoke(arguments)
        assert result.exit_code == 0, result.output
        return result.stdout

    def stderr(self, *arguments):
        result = self._invoke(arguments)
        assert result.exit_code == 0, result.output
        return result.stderr

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))

    def refusal(self, *arguments):
        """The one line with which bad input is refused."""
        result = self._invoke(arguments)
        assert (result.exit_code, result.stdout) == (2, "")
        (message,) = result.stderr.splitlines()
        return message

    def _invoke(self, arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def spikevox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command()


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test may touch the data of whoever runs it."""
    monkeypatch.setenv("SPIKEVOX_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def practice(tmp_path_factory):
    with api.Practice(tmp_path_factory.mktemp("practice")) as opened:
        yield opened


@pytest.fixture(scope="session")
def analyser(practice):
    return practice.analyser()


@pytest.fixture(scope="session")
def wrong(practice):
    """A stored analysis of "wed wabbit" and "fink"."""
    return practice.analyze(WRONG, SENTENCE)
