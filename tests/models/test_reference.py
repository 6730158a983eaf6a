"""The float models, against the SpikeGPT authors' own outputs and against themselves."""

import h5py
import numpy as np
import pytest
import torch
from support import ROOT

from spikevox_neuro import api
from spikevox_neuro.models.config import FAMILIES
from spikevox_neuro.models.modules.spikegpt import LIFLayer
from spikevox_neuro.models.modules.weights import weights_of

CASES = [
    *(
        (name, d)
        for name in ("char77_3x32", "char77_8x32", "bpe300_13x24")
        for d in ("run", "train")
    ),
    ("ffnpre_2x32", "train"),
]


@pytest.mark.parametrize("stepwise", [False, True])
@pytest.mark.parametrize(("name", "dialect"), CASES)
def test_cpu_matches_the_authors_code(spikevox, tmp_path, name, dialect, stepwise):
    folder = ROOT / "tests" / "spikegpt"
    wanted = np.load(folder / f"{name}.npz")
    (tmp_path / "ids").write_text(" ".join(map(str, wanted["tokens"])))
    options = ["--dialect", dialect, "--backend", "cpu", *["--stepwise"] * stepwise]
    spikevox("run", folder / f"{name}.pth", "--ids", "ids", "--trace", "t.h5", *options)
    with h5py.File(tmp_path / "t.h5") as trace:
        np.testing.assert_array_equal(trace["spikes"], wanted[f"{dialect}_spikes"])
        np.testing.assert_allclose(trace["logits"], wanted[f"{dialect}_logits"], rtol=0, atol=1e-4)


def test_a_neuron_fires_at_exactly_the_threshold_and_resets_to_zero():
    drive = torch.tensor([2.0, 1.0, 1.5, 1.0, 1.0]).view(1, 5, 1)  # v: 1, 0.5, 1, 0.5, 0.75
    assert LIFLayer()(drive, {}).flatten().tolist() == [1, 0, 1, 0, 0]


@pytest.mark.parametrize("architecture", ["spikegpt", "rwkv", "spike-driven", "dense"])
def test_batches_pieces_and_copies_give_the_whole_sequences_logits(architecture):
    torch.manual_seed(0)
    config = FAMILIES[architecture].sized(30, 18, 2)
    weights = weights_of(config.module())
    backend = api.open_backend(api.Model("m", config, lambda: weights), "cpu")
    a, b = [3, 1, 4, 1, 5, 9, 2], [2, 7, 1, 8, 2, 8]
    whole = [backend.feed({"ids": ids}, backend.new_state())["logits"] for ids in (a, b)]

    states = [backend.new_state(), backend.new_state()]
    backend.feed({"ids": a[:3] + b[:3]}, states)
    kept = states[0].copy()
    backend.feed({"ids": [a[3], b[3]]}, states)
    rest = backend.feed({"ids": a[4:] + b[4:]}, states, [3, 2])["logits"]
    np.testing.assert_allclose(rest, np.concatenate([w[4:] for w in whole]), atol=1e-4)
    np.testing.assert_allclose(
        backend.feed({"ids": a[3:]}, kept)["logits"], whole[0][3:], atol=1e-4
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_cuda_gives_the_cpus_logits(tiny):
    runs = [api.open_backend(tiny, "cpu", device=device) for device in ("cpu", "cuda")]
    first, second = (b.feed({"ids": [1, 2, 3]}, b.new_state())["logits"] for b in runs)
    np.testing.assert_allclose(first, second, atol=1e-3)
