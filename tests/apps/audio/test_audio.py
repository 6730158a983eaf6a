"""Decoding recordings, and reading manifests and prompts."""

import contextlib
import json
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from speaking import RIGHT, encoded

from spikevox_neuro import api
from spikevox_neuro.apps.audio.decoding import RATE, as_wav, decode
from spikevox_neuro.apps.audio.manifest import BadRow, read_manifest
from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.phones import INDEX, bare, categories_of
from spikevox_neuro.apps.speech.prompt import read_prompt

TONE = 0.3 * np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE)


@pytest.mark.parametrize(
    ("container", "codec", "rate", "layout"),
    [
        ("wav", "pcm_s24le", 44_100, "stereo"),
        ("wav", "pcm_mulaw", 8_000, "mono"),
        ("flac", "flac", 96_000, "5.1"),
        ("mp3", "mp3", 22_050, "stereo"),
        ("ipod", "aac", 44_100, "stereo"),
        ("ogg", "libopus", 48_000, "mono"),
        ("webm", "libopus", 48_000, "stereo"),
    ],
)
def test_every_format_gives_the_same_tone(container, codec, rate, layout):
    samples = decode(encoded(TONE, container, codec, rate, layout))
    assert len(samples) == pytest.approx(RATE, rel=0.06)
    peak = np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)
    assert peak == pytest.approx(440, abs=2)


def test_a_tag_that_is_not_utf8_does_no_harm():
    tag = b"LIST" + struct.pack("<I", 18) + b"INFOINAM" + struct.pack("<I", 6) + b"Caf\xe9!\0"
    plain = as_wav(TONE)
    assert np.array_equal(decode(plain[:36] + tag + plain[36:]), decode(plain))


@pytest.mark.parametrize(
    "listing", ["ffconcat version 1.0\nfile a.wav\n", "#EXTM3U\n#EXTINF:1,\na.wav\n#EXT-X-ENDLIST"]
)
def test_a_playlist_cannot_open_another_file(listing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.wav").write_bytes(as_wav(TONE))
    with pytest.raises(api.InputError, match="is not audio"):
        decode(listing.encode())


def test_decoding_stops_at_the_limit():
    with pytest.raises(api.InputError, match="longer than 2 seconds"):
        decode(encoded(np.zeros(4 * RATE), "flac", "flac"), max_seconds=2)


@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), max_size=6), st.booleans())
def test_a_damaged_file_decodes_or_is_refused(changes, wav):
    data = bytearray(as_wav(TONE[:2000]) if wav else RIGHT.read_bytes()[:5000])
    for place, value in changes:
        data[place] = value
    with contextlib.suppress(api.InputError):
        assert np.isfinite(decode(bytes(data), max_seconds=5)).all()


def test_a_manifest_as_windows_saves_it_and_with_bad_rows(tmp_path):
    lines = [json.dumps({"Audio": "a\\b.wav", "TEXT": "hi"}), "", "{", '{"text": "x"}', "[1]"]
    (tmp_path / "m.jsonl").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    good, *bad = read_manifest(tmp_path / "m.jsonl")
    assert (good.audio, good.text) == (tmp_path / "a" / "b.wav", "hi")
    assert [(type(row), row.line) for row in bad] == [(BadRow, 3), (BadRow, 4), (BadRow, 5)]


def spoken(text):
    return [[" ".join(map(bare, form)) for form in word.forms] for word in read_prompt(text)]


@pytest.mark.parametrize(
    ("written", "plain"),
    [("DON’T “Stop”!", "don't stop"), ("café—naïve", "cafe naive"), ("A & B", "a and b")],
)
def test_prompts_as_people_write_them(written, plain):
    assert spoken(written) == spoken(plain)


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("42", "forty two"),
        ("3rd", "third"),
        ("1999", "nineteen ninety nine"),
        ("$2", "two dollars"),
    ],
)
def test_numbers_are_spoken(written, said):
    assert " ".join(forms[0] for forms in spoken(said)) in spoken(written)[0]


def test_a_name_outside_the_dictionary_is_guessed():
    (word,) = read_prompt("Zamblin")
    assert word.guessed
    assert [phone for phone in word.forms[0] if not phone[-1].isdigit()] == list("ZMBLN")


def test_letters_and_categories_of_a_word():
    (word,) = read_prompt("Three")
    (form,) = word.forms
    assert [word.text[a:b] for a, b in word.letters(form)] == ["Th", "r", "ee"]
    wanted = [["th", "cluster"], ["r", "cluster"], ["vowel"]]
    assert [categories_of(form, at) for at in range(3)] == wanted


def test_a_non_rhotic_accent_drops_only_the_r_with_no_vowel_after_it():
    assert ("K", "AA1") in lexicon.accepted(lexicon.listed("car"), "non-rhotic")
    assert all("R" in form for form in lexicon.accepted(lexicon.listed("carrot"), "non-rhotic"))


@given(st.text(max_size=12) | st.text("ab1 .,:$'’-é", max_size=12))
def test_any_prompt_gives_phones_inside_its_text_or_is_refused(text):
    with contextlib.suppress(api.InputError):
        for word in read_prompt(text):
            assert text[word.start : word.start + len(word.text)] == word.text
            for form in word.forms:
                assert form
                assert all(bare(phone) in INDEX for phone in form)
                assert all(0 <= a < b <= len(word.text) for a, b in word.letters(form))
