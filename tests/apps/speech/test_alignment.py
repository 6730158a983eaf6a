"""Alignment and the paper's equations, on inputs whose answers can be worked out by hand."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from spikevox_neuro.apps.speech import ctc, equations
from spikevox_neuro.apps.speech.alignment import additions, align, alternatives
from spikevox_neuro.apps.speech.phones import BLANK, INDEX, PHONES
from spikevox_neuro.apps.speech.prompt import Prompt
from spikevox_neuro.apps.speech.reading import words_read
from spikevox_neuro.apps.speech.scoring import chunk_lengths
from spikevox_neuro.apps.speech.training import phone_errors as errors
from spikevox_neuro.apps.speech.transcript import Transcript
from spikevox_neuro.apps.speech.variants import with_variants

RED_CAT = [[("R", "EH1", "D")], [("K", "AE1", "T")]]


def posteriors(phones):
    """Confident frames: each phone, and then two blanks."""
    labels = [label for phone in phones.split() for label in (INDEX[phone], BLANK, BLANK)]
    return log_softmax(12 * np.eye(BLANK + 1, dtype=np.float32)[labels], axis=1)


def best(phones, words=RED_CAT):
    log_p = posteriors(phones)
    found = alternatives(log_p, align(log_p, words)).argmax(axis=1)
    return " ".join((*PHONES, "-")[label] for label in found)


@pytest.mark.parametrize(
    ("said", "found"),
    [
        ("R EH D K AE T", "R EH D K AE T"),
        ("W EH D K AE T", "W EH D K AE T"),
        ("R EH D K AE", "R EH D K AE -"),
        ("K AE T", "- - - K AE T"),
    ],
)
def test_each_expected_phone_gets_what_was_said_in_its_place(said, found):
    assert best(said) == found


@pytest.mark.parametrize(
    ("said", "found"),
    [
        ("R EH D K AE T", []),
        ("R EH D K AE T S", [(5, 1, "S")]),
        ("B R EH D K AE T", [(0, 0, "B")]),
        ("R EH D K L AE T", [(3, 1, "L"), (4, 0, "L")]),
    ],
)
def test_an_added_sound_is_likely_only_beside_its_neighbours(said, found):
    log_p = posteriors(said)
    likely = np.argwhere(additions(log_p, align(log_p, RED_CAT)) > 0)
    assert [(at, side, PHONES[label]) for at, side, label in likely] == found


@given(st.lists(st.booleans(), min_size=12, max_size=12).filter(any))
def test_whichever_words_are_left_out_are_the_unread_ones(read):
    words = [[form] for form in zip(PHONES[15:27], PHONES[:12], PHONES[27:], strict=True)]
    said = [phone for (form,), kept in zip(words, read, strict=True) for phone in form if kept]
    log_p = posteriors(" ".join(said))
    assert words_read(np.vstack([log_p[[-1] * 5], log_p]), words) == np.flatnonzero(read).tolist()


@pytest.mark.parametrize(("trace", "read"), [(-5, [0, 1, 2]), (-11, [0, 2])])
def test_a_word_too_unclear_to_decode_was_still_read(trace, read):
    log_p = np.vstack([posteriors("R EH D"), posteriors("B")[[-1] * 9], posteriors("K AE T")])
    log_p[[9, 12, 15], [INDEX[phone] for phone in ("B", "IH", "G")]] = trace
    assert words_read(log_p, [RED_CAT[0], [("B", "IH1", "G")], RED_CAT[1]]) == read


@pytest.mark.parametrize(
    ("text", "phones", "accepted"),
    [
        ("hold fast", "HH OW1 L", True),
        ("hold, fast", "HH OW1 L", False),
        ("hold on", "HH OW1 L", False),
        ("hold", "HH OW1 L", False),
        ("s", "S", True),
        ("s", "EH1 S", True),
        ("sss", "EH1 S", False),
        ("s is a letter", "S", False),
    ],
)
def test_a_pronunciation_may_depend_on_the_rest_of_the_prompt(text, phones, accepted):
    first = with_variants(Prompt.of(text, "rhotic")).words[0]
    assert (tuple(phones.split()) in first.forms) == accepted


def test_the_pronunciation_that_fits_is_chosen():
    either = [[("IY1", "DH", "ER0"), ("AY1", "DH", "ER0")]]
    assert align(posteriors("AY DH ER"), either).forms == [either[0][1]]


def test_a_text_far_longer_than_the_search_band_stays_aligned():
    count = ctc.BAND // 5
    found = align(posteriors(" ".join(["R EH D K AE T"] * count)), RED_CAT * count)
    assert found.starts.tolist() == list(range(0, 18 * count, 3))


@given(st.integers(0, 1000))
def test_the_likelihood_of_each_alternative_is_torchs(seed):
    log_p = torch.randn(9, 6, generator=torch.manual_seed(seed)).double().log_softmax(1)
    starts = np.array([1, 4, 7])
    (_, found, _), _ = ctc.alternatives(log_p.exp().numpy(), np.arange(3), starts, starts + 1)
    for label in range(6):
        said = torch.tensor([0, *[label] * (label < 5), 2])
        sizes = torch.tensor(9), torch.tensor(len(said))
        cost = torch.nn.functional.ctc_loss(log_p, said, *sizes, 5, "sum")
        assert found[label] == pytest.approx(float((-cost).exp()))


def test_equations_1_to_3_by_hand():
    spikes, reference = np.zeros((2, 384)), np.ones((2, 384))
    spikes[0, 64:96] = 1  # half of the s neurons, at one step of two
    membranes = reference.copy()
    membranes[1, 64:80] = -1  # a quarter of them at right angles to the reference
    terms = equations.terms("s", np.array([0.2, 1.0]), spikes, membranes, reference)
    assert (terms.uncertainty, terms.density, terms.mismatch) == pytest.approx((0.4, 0.25, 0.25))
    assert terms.score == pytest.approx(0.4 * 0.4 + 0.4 * 0.25 + 0.2 * 0.25)
    assert equations.terms("r", np.ones(2), spikes, membranes, reference).score == 0


def test_equation_16():
    levels = [equations.severity(n) for n in (0, 1, 5, 6, 10, 11)]
    assert levels == ["none", "mild", "mild", "moderate", "moderate", "severe"]


@given(st.lists(st.integers(1, 12), min_size=1, max_size=60))
def test_chunks_hold_every_phone_and_cut_no_word(sizes):
    ends = np.cumsum(chunk_lengths(np.repeat(np.arange(len(sizes)), sizes)))
    assert ends[-1] == sum(sizes)
    assert set(ends) <= set(np.cumsum(sizes))


@pytest.mark.parametrize("kind", [*errors.KINDS, errors.ADDITION, errors.LOST_ENDING])
def test_a_swapped_prompt_with_its_error_is_what_was_said(kind):
    said = ("W", "IH1", "TH", "F", "UW1", "L", *["Z"] * (kind == errors.ADDITION))
    found = errors.swaps(said[3:] if kind == "cluster deletion" else said, kind)
    assert found
    for prompt, error in found:
        assert (
            said[-len(errors.said_as(prompt, error)) :] == errors.said_as(prompt, error) != prompt
        )


@pytest.mark.parametrize(
    ("spelled", "unspelled", "unknown"),
    [
        ("READ|CAT", [], []),
        ("WED|CAT", [0], []),
        ("RED|CATG", [], [3, 4, 5]),
        ("RED", [3, 4, 5], []),
    ],
)
def test_the_transcript_is_compared_by_sounds_and_not_letters(spelled, unspelled, unknown):
    letters, log_p = ["<pad>", *"|ACDEGRTW"], posteriors("R EH D K AE T")
    first, _, second = spelled.partition("|")
    frames = [letters.index(c) if c != " " else 0 for c in f"{first:7}| {second:9}"]
    transcript = Transcript.of(log_softmax(12 * np.eye(10)[frames], axis=1), letters)
    assert transcript.text == spelled.replace("|", " ")
    flags = transcript.features(align(log_p, RED_CAT), "rhotic")[1]
    assert [np.flatnonzero(column).tolist() for column in flags.T[::2]] == [unspelled, unknown]
