"""NIR files that other libraries wrote, against their own spikes. `exported/make.py` made them."""

from pathlib import Path

import numpy as np
import pytest

from spikevox_neuro import api


@pytest.mark.parametrize(("name", "dt"), [("norse", 1e-3), ("sinabs", 1), ("spikingjelly", 1e-4)])
def test_a_librarys_network_gives_its_own_spikes(name, dt):
    path = Path(__file__).parent / "exported" / name
    network, run = api.load_network(path.with_suffix(".nir"), dt), np.load(path.with_suffix(".npz"))
    assert 0.05 < run["outputs"].mean() < 0.95
    assert (api.simulate(network, run["inputs"], "cpu") == run["outputs"]).all()
    assert api.simulate(network, run["inputs"]).sum() == pytest.approx(run["outputs"].sum(), 0.03)
