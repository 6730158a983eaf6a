import nir
import numpy as np
import pytest
from nir_graphs import chain, lif


@pytest.fixture
def small_file(tmp_path):
    nir.write(tmp_path / "m.nir", chain(2, nir.Linear(np.ones((1, 2))), lif()))
    return tmp_path / "m.nir"
