"""Arrays, tensors, Datasets and DataLoaders in the Python API."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from labelled import accuracy, classifier, samples, spikes
from torch.utils.data import DataLoader, TensorDataset, default_collate

from spikevox_neuro import api

X, Y = samples()
TENSORS = torch.from_numpy(X), torch.from_numpy(Y)


@pytest.fixture(scope="module")
def network():
    return api.load_network(classifier(), 1)


def time_first(batch):
    inputs, *labels = default_collate(batch)
    return inputs.transpose(0, 1), *labels


def read(network, data):
    found = [*api.as_sequences(network, data)]
    np.testing.assert_array_equal([line.values for line in found], X.reshape(24, 13, 6))
    return [line.label for line in found]


@pytest.mark.parametrize(
    "data",
    [
        (X, Y),
        (X.tolist(), Y.tolist()),
        ([*X], Y),
        (X.swapaxes(0, 1), np.eye(3)[Y]),
        (TENSORS[0].bfloat16().requires_grad_(), TENSORS[1][:, None]),
        (TENSORS[0].to_sparse(), TENSORS[1], {}),
        {"inputs": X, "labels": Y},
        [*zip(X, Y, strict=True)],
        [(X[:12], Y[:12]), (X[12:], Y[12:])],
        TensorDataset(*TENSORS),
        TensorDataset(TENSORS[0], torch.eye(3)[Y]),
        *(DataLoader(TensorDataset(*TENSORS), size) for size in (None, 1, 2, 13, 23, 99)),
        *(DataLoader(TensorDataset(*TENSORS), n, collate_fn=time_first) for n in (1, 5, 23)),
    ],
)
def test_labelled_data_in_any_form(network, data):
    assert read(network, data) == Y.tolist()


@pytest.mark.parametrize(
    "data",
    [
        X,
        [*X],
        (X[:12], X[12:]),
        DataLoader(TENSORS[0], 5),
        *(DataLoader(TensorDataset(TENSORS[0]), n, collate_fn=time_first) for n in (5, 23, 99)),
    ],
)
def test_data_without_labels(network, data):
    assert read(network, data) == [None] * 24


@pytest.mark.parametrize("batch_first", [True, False])
def test_tonics_batches_are_told_even_when_square(network, batch_first):
    tonic = pytest.importorskip("tonic")
    padding = tonic.collation.PadTensors(batch_first)
    loader = DataLoader([*zip(X, Y, strict=True)], 13, collate_fn=padding)
    assert read(network, loader) == Y.tolist()


def test_a_square_batch_that_was_misread_is_not_passed_over(network):
    with pytest.raises(api.InputError, match="another axis"):
        read(network, DataLoader(TensorDataset(*TENSORS), 13, collate_fn=time_first))


@pytest.mark.parametrize("backend", ["cpu", "sim"])
def test_simulate_gives_each_samples_outputs(network, backend):
    np.testing.assert_array_equal(api.simulate(network, X, backend), spikes(X))
    ragged = api.simulate(network, [X[0, :5], X[1]], backend)
    np.testing.assert_array_equal(ragged[0], spikes(X)[0] * (np.arange(13) < 5)[:, None])


def test_every_function_takes_a_loader_and_only_accuracy_needs_classes(network):
    loader = DataLoader(TensorDataset(*TENSORS), 7)
    compared = api.compare(network, ["cpu", "sim"], iter(loader)).backends.values()
    results = [api.profile(network, loader, lava_tokens=0), *(own.score for own in compared)]
    results.append(api.score(network, api.open_backend(network), loader))
    assert [result.accuracy for result in results] == [accuracy(X, Y)] * 4
    regression = DataLoader(TensorDataset(TENSORS[0], TENSORS[1] + 0.5), 7)
    assert api.map_model(network, lines=regression).per_inference.samples == 24
    assert api.convert(network, regression).history["conversion"]["calibration_tokens"] == 312
    with pytest.raises(api.InputError, match="no class"):
        api.profile(network, regression)


def test_arrays_do_not_load_torch():
    program = (
        "import sys, numpy; from spikevox_neuro import api\n"
        "model = api.load_model('spikevox-lm')\n"
        "assert len([*api.as_sequences(model, numpy.ones((2, 5), int))]) == 2\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
