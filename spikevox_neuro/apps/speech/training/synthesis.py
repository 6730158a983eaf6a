"""Synthetic speech with chosen phones changed, and augmentation by speed, reverb and noise."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.signal import fftconvolve, firwin2, lfilter

from spikevox_neuro.apps.audio.decoding import RATE, Samples, resampled
from spikevox_neuro.apps.audio.voice import Voice
from spikevox_neuro.apps.speech.phones import PHONES, VOWELS, ipa, is_vowel
from spikevox_neuro.apps.speech.training.phone_errors import PhoneError
from spikevox_neuro.apps.speech.transcript import matches

# All these voices were trained on eSpeak's British symbols, whatever their speaker's accent.
_SPOKEN = {phone: ipa(phone) for phone in PHONES}
_SPOKEN |= {"AA": "ɒ", "AE": "a", "IY": "iː", "OW": "əʊ", "UW": "uː", "": ""}
_CONSONANTS = {_SPOKEN[phone]: phone for phone in PHONES if phone not in VOWELS}
_UNIT = re.compile("tʃ|dʒ|[ae]ɪ|ɔɪ|[aə]ʊ|[^ˈˌ.,?!]ː?")
_BANDS = (0, 300, 800, 1600, 3000, 5000, RATE // 2)


def spoken(
    voice: Voice, text: str, words: Sequence[Sequence[str]], errors: Mapping[int, PhoneError]
) -> str | None:
    """The voice's symbols for `text` with each word's error, or None if one has no clear place."""
    symbols = "".join(voice.phonemes(text)).split()
    if len(symbols) != len(words):  # eSpeak runs some short words together
        return None
    for index, error in errors.items():
        units = list(_UNIT.finditer(symbols[index]))
        theirs = [_CONSONANTS.get(unit[0], "vowel") for unit in units]
        ours = ["vowel" if is_vowel(phone) else phone for phone in words[index]]
        places = matches(ours, theirs)
        around = range(max(0, error.at - 1), min(len(ours), error.at + 2))
        if any(at not in places for at in around):
            return None
        unit = units[places[error.at]]
        if unit[0] == _SPOKEN[error.said]:
            return None
        word = symbols[index]
        symbols[index] = word[: unit.start()] + _SPOKEN[error.said] + word[unit.end() :]
    return " ".join(symbols)


def as_another_speaker(samples: Samples, size: float) -> Samples:
    """Played faster or slower, a voice has the formants of a smaller or larger speaker."""
    return resampled(samples, int(round(RATE / size, -2)))


def in_a_room(samples: Samples, random: np.random.Generator) -> Samples:
    """With some coloured noise, and now and then reverberation or a random equaliser."""
    sound = samples
    if random.random() < 0.5:
        gains = 10 ** (random.normal(0, 5, len(_BANDS)) / 20)
        sound = fftconvolve(sound, firwin2(129, _BANDS, gains, fs=RATE), "same")
    if random.random() < 0.25:
        times = np.arange(RATE // 4) / RATE
        echo = random.normal(size=len(times)) * np.exp(-times / random.uniform(0.02, 0.07))
        sound = sound + fftconvolve(sound, echo / np.linalg.norm(echo))[: len(sound)] * 0.35
    noise = lfilter([1], [1, -random.uniform(0, 0.98)], random.normal(size=len(sound)))
    below = random.uniform(20, 60) if random.random() < 0.7 else 120
    sound = sound + noise * samples.std() / noise.std() * 10 ** (-below / 20)
    return np.asarray(sound, np.float32)
