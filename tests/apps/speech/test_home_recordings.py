"""Recordings as people make them: partial, short, narrow, with added sounds and with other talk."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, lfilter, sosfilt
from speaking import RIGHT, SENTENCE, WORD, WORDS, WRONG, flags_of, phones_of
from support import ROOT

from spikevox_neuro import api
from spikevox_neuro.apps.audio.bandwidth import bandwidth_hz
from spikevox_neuro.apps.audio.decoding import RATE, as_wav, decode, resampled
from spikevox_neuro.apps.speech.assembly import status
from spikevox_neuro.apps.speech.prompt import Prompt
from spikevox_neuro.apps.speech.training import augmentation

SPLIT_CLUSTER = ROOT / "tests" / "recordings" / "suh-leep.ogg"


def needs_new_weights(reason, raises=AssertionError):
    return pytest.mark.xfail(reason=reason, raises=raises, strict=True)


@pytest.fixture(scope="module")
def against(analyser):
    """The analysis of the right sentence for any prompt. It is encoded only once."""
    acoustics = analyser.front_end_on()(decode(RIGHT))

    def analysis(text):
        utterance = analyser.utterance(acoustics, Prompt.of(text, "rhotic"), "rhotic")
        return analyser.score(utterance).analysis

    return analysis


def unread(result):
    return [word.text for word in result.words if word.omitted]


def notes(result):
    return [note.kind for note in result.notes]


def piece(result, first, last):
    start, stop = result.words[first].start_s, result.words[last].end_s
    return decode(RIGHT)[round(start * RATE) : round(stop * RATE)]


def test_unread_words_change_nothing_but_completeness(against):
    whole = against(SENTENCE)
    part = against(f"Good morning. {SENTENCE.replace('sun', 'very warm sun')} Three silly sheep.")
    assert unread(part) == ["Good", "morning", "very", "warm", "Three", "silly", "sheep"]
    assert (part.unread_words, notes(part), notes(whole)) == (7, ["unread"], [])
    same = {"score", "severity", "issues", "categories", "fluency", "insertions"}
    assert part.model_dump(include=same) == whole.model_dump(include=same)
    assert part.overall == whole.overall.model_copy(update={"completeness": 63.2})
    assert [one.completeness for one in part.sentences] == [0, 85.7, 0]
    assert sum(phone.assessed for phone in phones_of(part)) == len(phones_of(whole))


def test_a_reading_that_stops_early_keeps_its_errors_even_if_someone_talks_on(analyser, wrong):
    half = decode(WRONG)[: round(wrong.words[5].end_s * RATE)]
    result = analyser.analyze(np.concatenate([half, np.zeros(8000), decode(WORD)]), SENTENCE)
    assert (result.overall.completeness, flags_of(result)) == (50, flags_of(wrong))
    assert [extra.word for extra in result.insertions if len(extra.phones) > 3] == [6]


def test_a_word_read_as_another_is_wrong_and_not_unread(against):
    result = against(SENTENCE.replace("rabbit", "moose"))
    assert (unread(result), {word for word, _ in flags_of(result)}) == ([], {"moose"})


def test_a_word_cut_out_tightly_is_scored_even_at_8_khz(analyser, against):
    sun = piece(against(SENTENCE), 8, 8)
    for sound in (sun, augmentation.at_8_khz(sun)):
        assert analyser.analyze(sound, "sun").issues == 0


def held_ah():
    """Glottal pulses at 120 Hz, through the vowel's formants."""
    times = np.arange(RATE) / RATE
    phase = np.cumsum(120 + 2 * np.sin(30 * times)) / RATE
    sound = lfilter([1], [1, -0.9], np.diff(np.floor(phase)) - 120 / RATE)
    for hz, width in ((750, 90), (1150, 110), (2550, 150), (3400, 200), (4400, 250)):
        radius = np.exp(-np.pi * width / RATE)
        sound = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * hz / RATE), radius**2], sound)
    return 0.1 * sound / sound.std()


def held_s():
    hiss = np.random.default_rng(0).normal(0, 0.1, RATE)
    return sosfilt(butter(4, 4500, "high", fs=RATE, output="sos"), hiss)


MISSED = needs_new_weights("the bundled heads decode nothing in a held hiss", api.InputError)


@pytest.mark.parametrize(
    ("sound", "text", "phone", "flagged"),
    [
        pytest.param(held_s, "s", "S", False, marks=MISSED),
        pytest.param(held_s, "/sss/", "S", False, marks=MISSED),
        pytest.param(held_s, "th", "TH", True, marks=MISSED),
        (held_ah, "aaah", "AA1", False),
        (held_ah, "ee", "IY1", True),
    ],
)
def test_a_sound_on_its_own_is_scored_as_that_sound(analyser, sound, text, phone, flagged):
    result = analyser.analyze(sound(), text)
    assert [(one.phone, one.flagged) for one in phones_of(result)] == [(phone, flagged)]
    assert (result.fluency.events, result.insertions) == ([], [])


def test_a_held_sound_that_is_missed_is_not_called_noise(analyser):
    acoustics = analyser.front_end_on()(np.float32(held_s()))
    with pytest.raises(api.InputError, match="say it in a word"):
        analyser.utterance(only_blanks(acoustics), Prompt.of("s", "rhotic"), "rhotic")


def test_a_sentence_is_no_attempt_at_a_sound(against):
    with pytest.raises(api.InputError, match="does not match"):
        against("zh")


def only_blanks(acoustics):
    log_p = np.full_like(acoustics.log_p, -30)
    log_p[..., -1] = 0
    return replace(acoustics, log_p=log_p)


def test_a_short_prompt_of_which_no_phone_is_found_is_refused(analyser):
    acoustics = analyser.front_end_on()(decode(WORD))
    with pytest.raises(api.InputError, match="does not match"):
        analyser.utterance(only_blanks(acoustics), Prompt.of("go", "rhotic"), "rhotic")


def test_a_short_word_in_other_talk_is_no_partial_reading(analyser):
    with pytest.raises(api.InputError, match="does not match"):
        analyser.analyze(WORD, SENTENCE)


def test_another_sentence_with_a_word_in_common_is_no_partial_reading(against):
    with pytest.raises(api.InputError, match="does not match"):
        against("My mother gave a rabbit seven big blue jam pies every Monday.")


def test_8_khz_hides_the_fricatives_and_nothing_else(analyser):
    result = analyser.analyze(as_wav(resampled(decode(WRONG), RATE, 8000), 8000), SENTENCE)
    assert flags_of(result) == [("red", "R"), ("rabbit", "R")]
    assert {p.phone for p in phones_of(result) if not p.assessed} == {"S", "TH", "DH"}
    assert [result.categories[name].status for name in ("s", "th")] == ["not assessed"] * 2
    (note,) = result.notes
    assert "/ð/, /s/, /θ/" in note.text
    assert "4 kHz" in note.text


@pytest.mark.parametrize("rate", [8000, 11_025, RATE])
def test_bandwidth_survives_saving_at_a_higher_rate(rate):
    saved = as_wav(resampled(resampled(decode(RIGHT), RATE, rate), rate, 44_100), 44_100)
    assert bandwidth_hz(decode(saved)) == pytest.approx(rate / 2, abs=500)


def test_talk_before_and_after_is_inserted_and_no_dysfluency(analyser, against):
    talk, pause = decode(RIGHT), np.zeros(8000)
    result = analyser.analyze(np.concatenate([talk, pause, decode(WORD), pause, talk]), WORDS)
    assert [extra.word for extra in result.insertions] == [0, 2]
    assert (result.issues, result.fluency.events) == (0, [])
    inside = against(SENTENCE.replace("likes to think ", ""))
    assert (inside.issues, inside.fluency.events, len(inside.insertions)) == (0, [], 1)


@pytest.mark.parametrize(
    "alone_s",
    [1, pytest.param(0, marks=needs_new_weights("talk is noticed only where the reader pauses"))],
)
def test_talk_behind_the_speaker_is_noted_and_makes_no_pattern(analyser, alone_s):
    other = augmentation.as_another_speaker(decode(WORD), 1.3)
    reading = np.pad(decode(WRONG), alone_s * RATE)
    result = analyser.analyze(augmentation.with_talk(reading, other, 8), SENTENCE)
    assert "noise" in notes(result)
    assert result.categories["r"].status == "isolated"


@pytest.mark.parametrize(
    ("said", "meant", "phone", "error", "added"),
    [
        ("likes", "like", "K", "addition", "S"),
        ("grass", "gas", "G", "addition", "R"),
        ("red", "reds", "Z", "omission", None),
    ],
)
def test_an_added_or_dropped_sound_is_an_issue_at_its_place(
    against, said, meant, phone, error, added
):
    result = against(SENTENCE.replace(said, meant))
    assert (flags_of(result), result.severity) == ([(meant, phone)], "mild")
    assert [(p.error, p.added) for p in phones_of(result) if p.flagged] == [(error, added)]


def test_a_vowel_that_splits_a_cluster_counts_against_clusters_alone(analyser):
    result = analyser.analyze(SPLIT_CLUSTER, "sleep")
    first = phones_of(result)[0]
    assert (result.issues, first.error, first.added_ipa) == (1, "addition", "ə")
    assert [name for name, one in result.categories.items() if one.flagged] == ["cluster"]


def test_long_silence_inside_has_no_effect(analyser, against):
    cut = round(against(SENTENCE).words[6].start_s * RATE)
    short, long = (
        analyser.analyze(np.insert(decode(RIGHT), cut, np.zeros(seconds * RATE)), SENTENCE)
        for seconds in (4, 40)
    )
    assert (long.transcript, long.issues, long.fluency.events) == (SENTENCE[:-1].upper(), 0, [])
    assert [p.score for p in phones_of(long)] == [p.score for p in phones_of(short)]
    assert long.overall == short.overall
    assert long.fluency.words_per_minute == short.fluency.words_per_minute


def test_a_muted_stretch_does_not_turn_the_rooms_noise_into_speech(analyser):
    hiss = np.random.default_rng(0).normal(0, 0.1 * decode(WORD).std(), len(decode(WORD)) + RATE)
    sound = np.pad(decode(WORD), (0, RATE)) + hiss
    plain, muted = (analyser.analyze(np.pad(sound, (0, more)), WORDS) for more in (0, 4 * RATE))
    assert muted.words[-1].end_s == pytest.approx(plain.words[-1].end_s, abs=0.1)


@needs_new_weights("the bundled scorer has no sentence outputs", TypeError)
def test_sentence_scores_fall_with_errors_and_with_halting(analyser, against, wrong):
    right = against(SENTENCE)
    assert min(right.overall.model_dump().values()) > 85
    assert wrong.overall.accuracy < right.overall.accuracy - 5
    words = [np.pad(piece(right, at, at), (0, RATE)) for at in range(len(right.words))]
    halting = analyser.analyze(np.concatenate(words), SENTENCE).overall
    assert halting.fluency < right.overall.fluency - 10


def test_every_view_of_an_unprompted_result_says_that_it_finds_little(spikevox):
    assert "finds little" in " ".join(spikevox("analyze", WORD).split())
    for command in (["analyze"], ["compare", "--backends", "sim", "--audio"]):
        (note,) = spikevox.json(*command, WORD)["notes"]
        assert (note["kind"], "finds little" in note["text"]) == ("unprompted", True)


@given(st.booleans(), st.booleans(), st.floats(0, 1))
def test_a_status_never_contradicts_its_probability(flagged, passes, probability):
    found = status(flagged, passes, probability)
    assert found != ("clear" if probability >= 0.5 else "detected")
    assert (found in ("isolated", "detected")) == flagged


def test_an_analysis_of_version_1_opens_unchanged():
    stored = json.loads((ROOT / "tests" / "formats" / "analysis-1.json").read_bytes())
    opened = api.Analysis.model_validate(stored)
    assert opened.model_dump(mode="json", exclude_unset=True) == stored
    assert (opened.version, opened.overall, opened.notes) == (1, None, [])
