"""`.npy` and `.npz` files as people save them, and as they get damaged."""

import io
import tracemalloc
import zipfile
from pathlib import Path

import nir
import numpy as np
import pytest
from labelled import accuracy, classifier, samples, spikes

from spikevox_neuro import api
from spikevox_neuro.data import npy

X, Y = samples()
RUN = "run", "m.nir", "--dt", 1, "--inputs"


@pytest.fixture(scope="module")
def network():
    return api.load_network(classifier(), 1)


@pytest.fixture(autouse=True)
def model_file(tmp_path):
    nir.write(tmp_path / "m.nir", classifier())


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("time_first", [False, True])
@pytest.mark.parametrize("kind", ["?", "f2", ">f8", ">i2"])
def test_every_layout_gives_the_same_samples(
    network, tmp_path, monkeypatch, save, order, time_first, kind
):
    monkeypatch.setattr(npy, "_BLOCK_BYTES", 400)
    monkeypatch.setattr(npy, "_SCATTERED_BYTES", 800)
    inputs = np.array(X.swapaxes(0, 1) if time_first else X, kind, order=order)
    save(tmp_path / "in.npz", inputs=inputs, labels=Y)
    found = [*api.from_inputs(network, tmp_path / "in.npz")]
    np.testing.assert_array_equal([line.values for line in found], X.reshape(24, 13, 6))
    assert [line.label for line in found] == Y.tolist()


@pytest.mark.parametrize("order", "CF")
def test_an_npy_runs_and_has_no_accuracy(spikevox, order):
    np.save("in.npy", np.array(X, order=order))
    result = spikevox.json(*RUN, "in.npy")
    assert result["output_totals"] == spikes(X).sum(axis=(0, 1)).tolist()
    assert (result["sequences"], result["accuracy"]) == (24, None)


@pytest.mark.parametrize("labels", [Y[:, None], Y[None], Y.astype(">f4"), np.eye(3, dtype=bool)[Y]])
def test_labels_may_be_a_column_a_row_or_one_hot(spikevox, labels):
    np.savez("in.npz", inputs=X, labels=labels)
    assert spikevox.json(*RUN, "in.npz")["accuracy"] == accuracy(X, Y)


def test_a_table_of_steps_is_one_sample_unless_it_is_cut(spikevox):
    np.savez("in.npz", X.reshape(-1, 6))
    assert "no axis of samples, so it is one of 312 steps" in spikevox.stderr(*RUN, "in.npz")
    np.savez("in.npz", inputs=X.reshape(-1, 6), labels=Y)
    assert spikevox.json(*RUN, "in.npz", "--sequence-length", 13)["accuracy"] == accuracy(X, Y)
    np.savez("in.npz", inputs=X, labels=Y)
    assert "cannot cut" in spikevox.refusal(*RUN, "in.npz", "--sequence-length", 5)


@pytest.mark.parametrize(("factor", "kind"), [(1, "spikes"), (3, "counts"), (0.75, "real values")])
def test_the_whole_file_decides_the_input_type(spikevox, monkeypatch, factor, kind):
    monkeypatch.setattr(npy, "_BLOCK_BYTES", 400)
    np.savez("in.npz", inputs=np.concatenate([X, factor * X[:1]]).astype("f2"), y=Y)
    said = spikevox.stderr(*RUN, "in.npz")
    assert f"taken to be {kind}" in said
    assert "has y, which is not read" in said


def test_a_language_model_reads_ids(spikevox, tiny_file):
    np.save("ids.npy", [[1, 2, 3], [4, 5, 6]])
    Path("ids.txt").write_text("1 2 3\n4 5 6")
    array = spikevox.json("run", tiny_file, "--inputs", "ids.npy")
    assert array["nll"] == spikevox.json("run", tiny_file, "--ids", "ids.txt")["nll"]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": X, "y": Y}, "no array named inputs; it holds 'x', 'y'"),
        ({"inputs": X[:, 0], "labels": Y}, "no axis of time steps"),
        ({"inputs": np.moveaxis(X, 1, -1)}, "If time is the last axis"),
        ({"inputs": X[..., 0]}, "6 values a step"),
        ({"inputs": X[:0]}, "holds no numbers"),
        ({"inputs": X * np.nan}, "holds nan"),
        ({"inputs": X * 1j}, "complex64"),
        ({"inputs": np.zeros(9, [("x", int), ("t", int)])}, r"records \(x, t\)"),
        ({"inputs": X, "labels": Y[1:]}, "other than 23 labels"),
        ({"inputs": X, "labels": Y + 1}, "holds 3.*classes 0 to 2. If labels count from 1"),
        ({"inputs": X, "labels": Y - 1}, "holds -1"),
        ({"inputs": X, "labels": Y / 2}, "0.5, which is no class"),
        ({"inputs": X, "labels": Y.astype(str)}, "holds text"),
        ({"inputs": X, "labels": np.eye(4)[Y]}, "one-hot in 4 classes"),
        ({"inputs": X, "labels": np.ones((24, 3))}, "not one-hot"),
    ],
)
def test_what_cannot_be_meant_is_named(network, tmp_path, arrays, message):
    np.savez(tmp_path / "in.npz", **arrays)
    with pytest.raises(api.InputError, match=message):
        next(api.from_inputs(network, tmp_path / "in.npz"))


def test_a_value_out_of_range_is_found(network, tmp_path):
    inputs = X.copy()
    inputs[20, 7, 2, 0] = 2
    np.save(tmp_path / "in.npy", inputs)
    with pytest.raises(api.InputError, match="sample 20, step 7, channel 4 holds 2;"):
        api.simulate(network, tmp_path / "in.npy")


class Touches:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_objects_are_never_unpickled(spikevox):
    objects = np.array([Touches()] * 24)
    np.save("in.npy", objects)
    np.savez("in.npz", inputs=X, labels=objects)
    for name in "in.npy", "in.npz":
        assert "Python objects" in spikevox.refusal(*RUN, name)
    assert not Path("ran").exists()


def header(*shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"descr": "|u1", "fortran_order": False, "shape": shape}
    )
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an array"),
        (b"1,0,1\n", "not an array"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", "not an array"),
        (b"PK\x03\x04 and no more", "damaged"),
        (header(2, 5, 6) + bytes(59), "truncated"),
        (header(2, 5, 6) + bytes(61), "several arrays"),
        (header(-2, -5, 6) + bytes(60), "holds no numbers"),
        (header(10**9, 10**9, 6), "limit of 64 GiB"),
    ],
    ids=range(8),
)
def test_a_damaged_file_is_refused(spikevox, content, message):
    Path("in.npy").write_bytes(content)
    assert message in spikevox.refusal(*RUN, "in.npy")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_no_changed_byte_gives_other_samples_or_a_traceback(network, tmp_path, save):
    save(path := tmp_path / "in.npz", inputs=X[:2].astype(bool))
    whole, refused = path.read_bytes(), 0
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x81]) + whole[at + 1 :])
        try:
            found = [line.values for line in api.from_inputs(network, path)]
            np.testing.assert_array_equal(found, X[:2].reshape(2, 13, 6))
        except api.InputError:
            refused += 1
    assert refused > len(whole) / 2


def test_a_zip_bomb_and_an_oversized_sample_are_refused_unread(spikevox):
    with (
        zipfile.ZipFile("in.npz", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("inputs.npy", "w") as file,
    ):
        file.write(header(45, 1 << 20, 6))
        for _ in range(45):
            file.write(bytes(6 << 20))
    assert "the limit is 500 times" in spikevox.refusal(*RUN, "in.npz")
    with Path("in.npy").open("wb") as file:
        file.truncate(file.write(header(1, 1 << 26, 6)) + (6 << 26))
    assert "values in a sample" in spikevox.refusal(*RUN, "in.npy")


@pytest.mark.parametrize("command", ["profile", "compare", "sweep"])
def test_more_samples_take_no_more_memory(spikevox, monkeypatch, command):
    monkeypatch.setattr(npy, "_BLOCK_BYTES", 1 << 16)
    monkeypatch.setattr("spikevox_neuro.data.replay._VALUES_IN_MEMORY", 1 << 16)
    monkeypatch.setattr("spikevox_neuro.pipeline.counting._SHARD_VALUES", 1 << 17)
    nir.write("m.nir", nir.NIRGraph.from_list(nir.Linear(np.eye(3, 500)), classifier().nodes["if"]))
    jobs = {
        "profile": lambda model: api.profile(model, Path("in.npz"), lava_tokens=0),
        "compare": lambda model: api.compare(model, ["cpu", "sim"], Path("in.npz")),
        "sweep": lambda _: api.sweep(api.Grid(models="m.nir", inputs="in.npz", dt=1), "out"),
    }
    peaks = []
    for count in 2, 70, 210:
        np.savez("in.npz", inputs=np.ones((count, 32, 500)), labels=np.zeros(count))
        tracemalloc.start()
        jobs[command](api.load_network("m.nir", 1))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 2_000_000  # the longer file has 18 MB more
