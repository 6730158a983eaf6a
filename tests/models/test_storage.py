"""Model files: what is saved comes back, and what is damaged or hostile is refused."""

import json
from dataclasses import replace

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, assert_same, random_graph, random_inputs, run

from spikevox_neuro import api


def logits(model, backend):
    running = api.open_backend(model, backend)
    return running.feed({"ids": np.arange(40)}, running.new_state())


def test_a_model_comes_back_whole(tiny, tiny_file):
    loaded = api.load_model(tiny_file)
    assert (loaded.config, loaded.layers, loaded.history) == (
        tiny.config,
        tiny.layers,
        tiny.history,
    )
    assert_same(loaded.weights(), tiny.weights())
    assert_same(logits(loaded, "sim"), logits(tiny, "sim"))


@given(st.integers(0, 999))
def test_every_op_comes_back(tiny, tmp_path, seed):
    graph = random_graph(seed)
    api.save_model(replace(tiny, graph=graph), tmp_path / "m.h5")
    inputs, loaded = random_inputs(graph, 5), api.load_model(tmp_path / "m.h5").graph
    assert_same(run(loaded, graph.signals, **inputs), run(graph, graph.signals, **inputs))


def test_a_compact_file_with_a_binary_embedding_runs_on_cpu(checkpoint, tmp_path):
    model = api.load_model(checkpoint, "train")
    api.save_model(api.convert(model, compact=True), tmp_path / "m.h5")
    got, wanted = (logits(m, "cpu")["logits"] for m in (api.load_model(tmp_path / "m.h5"), model))
    assert np.corrcoef(got.ravel(), wanted.ravel())[0, 1] > 0.9


def test_a_compact_file_stores_each_matrix_once(tiny, tmp_path):
    api.save_model(api.convert(tiny, compact=True), tmp_path / "m.h5")
    loaded = api.load_model(tmp_path / "m.h5")
    index = list(loaded.graph.ops).index("head.sum")
    with h5py.File(tmp_path / "m.h5") as file:
        assert file["weights/head.weight"] == file[f"graph/{index}/weights"]
    for name, value in tiny.weights().items():
        np.testing.assert_allclose(loaded.weights()[name], value, atol=np.abs(value).max() / 250)


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests" / "formats").glob("model-*.h5")), ids=lambda p: p.stem
)
def test_a_file_of_each_released_format_gives_what_it_always_did(path):
    model, wanted = api.load_model(path), json.loads(path.with_suffix(".json").read_text())
    for backend, nll in wanted["nll"].items():
        result = api.score(
            model, api.open_backend(model, backend), api.from_text(model, wanted["text"])
        )
        assert result.nll == pytest.approx(nll, rel=1e-5)


def test_a_format_2_scorer_is_saved_as_3_and_comes_back_equal(tmp_path):
    old = api.load_model("spikevox-scorer")
    api.save_model(old, tmp_path / "scorer.h5")
    new = api.load_model(tmp_path / "scorer.h5")
    for model, version in (old, 2), (new, 3):
        with h5py.File(model.path) as file:
            assert file.attrs["version"] == version
    for field in "config", "baseline", "layers", "history":
        assert getattr(new, field) == getattr(old, field), field
    assert new.config.parameters.reference
    assert_same(new.weights(), old.weights())
    inputs = random_inputs(old.graph, 20)
    assert_same(*(run(model.graph, old.graph.signals, **inputs) for model in (new, old)))


def test_a_failed_save_leaves_the_old_file(tiny, tmp_path):
    def failing():
        raise OSError("No space left on device")

    path = tmp_path / "m.h5"
    api.save_model(tiny, path)
    precious = path.read_bytes()
    with pytest.raises(OSError, match="No space"):
        api.save_model(replace(tiny, stored=failing), path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [precious]


def newer(file):
    file.attrs["version"] = 99


def foreign(file):
    del file.attrs["format"]


def linked(file):
    del file["graph/1/gain"]
    file["graph/1/gain"] = h5py.ExternalLink("other.h5", "/gain")


def enormous(file):
    del file["graph/1/weights"]
    file.create_dataset("graph/1/weights", (10**6, 10**6), np.int8, chunks=(10, 10))


def stored_elsewhere(file):
    del file["graph/1/gain"]
    file.create_dataset("graph/1/gain", (40,), np.int32, external=[("other", 0, 160)])


def redescribed(file, change):
    description = json.loads(file["description"][:].tobytes())
    change(description["graph"][0])
    del file["description"]
    file["description"] = np.frombuffer(json.dumps(description).encode(), np.uint8)


def one_array_many_times(file):
    names = [f"copy{n}" for n in range(99)]
    file["large"] = np.ones(1 << 15)
    for name in names:
        file[f"graph/0/{name}"] = file["large"]
    redescribed(file, lambda op: op.update(arrays=names))


def wide_and_empty(file):
    redescribed(file, lambda op: op["out"].update(width=1 << 20))


def short_table(file):
    del file["graph/1/gain"]
    file["graph/1/gain"] = np.ones(3, np.int32)


def flipped_bit(file):
    stored = file["graph/1/weights"].id
    mask, data = stored.read_direct_chunk((0, 0))
    stored.write_direct_chunk((0, 0), bytes([data[0] ^ 1]) + data[1:], mask)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (newer, "format version is 99"),
        (foreign, "another kind"),
        (linked, "links to somewhere else"),
        (enormous, "claims data"),
        (stored_elsewhere, "claims data"),
        (one_array_many_times, "claims data"),
        (wide_and_empty, "more channels than the file has bytes"),
        (short_table, "one gain a row"),
        (flipped_bit, "not a readable"),
    ],
)
def test_a_damaged_file_is_refused(tiny_file, tmp_path, damage, message):
    path = tmp_path / "damaged.h5"
    path.write_bytes(tiny_file.read_bytes())
    with h5py.File(path, "r+") as file:
        damage(file)
    with pytest.raises(api.InputError, match=message):
        api.load_model(path)


def test_saving_a_compact_model_again_does_not_grow_it(tmp_path):
    model = api.load_model("spikevox-lm")
    api.save_model(model, tmp_path / "m.h5")
    assert (tmp_path / "m.h5").stat().st_size < 1.05 * model.path.stat().st_size
