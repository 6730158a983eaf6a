"""Any recording to mono samples at one rate, through PyAV."""

import io
import wave
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.errors import InputError

Samples = NDArray[np.float32]
"""Mono sound, with full scale at ±1."""

Audio = str | Path | bytes | Samples
"""A file, its bytes, or mono samples at 16 kHz."""

RATE = 16_000
MAX_SECONDS = 600

# FFmpeg would follow a playlist to other files and hosts, so it may open only these containers,
# and no protocol at all: the bytes reach it through Python.
_ONLY = {
    "format_whitelist": "wav,w64,flac,mp3,mov,ogg,matroska,aac,aiff,caf",
    "protocol_whitelist": "none",
}
_CODEC_PADDING_S = 0.25


def decode(source: bytes | Path, rate: int = RATE, max_seconds: float = MAX_SECONDS) -> Samples:
    """The first sound track of a file, or of a file's bytes."""
    if isinstance(source, bytes):
        return _decoded(io.BytesIO(source), "The recording", rate, max_seconds)
    try:
        with source.open("rb") as file:
            return _decoded(file, str(source), rate, max_seconds)
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from None


def _decoded(file: BinaryIO, name: str, rate: int, max_seconds: float) -> Samples:
    pieces, length = [], 0
    resampler = av.AudioResampler("flt", "mono", rate)
    try:
        with av.open(file, "r", container_options=_ONLY) as container:
            for frame in container.decode(audio=0):
                for piece in resampler.resample(frame):
                    pieces.append(piece.to_ndarray()[0])
                    length += piece.samples
                if length > (max_seconds + _CODEC_PADDING_S) * rate:
                    raise InputError(f"{name} is longer than {max_seconds:g} seconds. Split it.")
            pieces += [piece.to_ndarray()[0] for piece in resampler.resample(None)]
    except InputError:
        raise
    except av.FFmpegError, IndexError, ValueError:
        if pieces:
            raise InputError(f"{name} is damaged after {length / rate:.1f} seconds.") from None
        raise InputError(f"{name} is not audio. Use WAV, FLAC, MP3, M4A, Ogg or WebM.") from None
    if not pieces:
        raise InputError(f"{name} holds no sound.")
    samples = np.concatenate(pieces, dtype=np.float32)
    if not np.isfinite(samples).all():
        raise InputError(f"{name} is damaged: some samples are not numbers.")
    return samples


def samples_of(audio: Audio) -> Samples:
    """Samples that the caller decoded are held to the same limits as a file."""
    if isinstance(audio, str | Path | bytes):
        return decode(Path(audio) if isinstance(audio, str) else audio)
    values = np.array(audio, np.float32)
    if values.ndim != 1 or len(values) > MAX_SECONDS * RATE or not np.isfinite(values).all():
        raise InputError(f"Samples must be one channel of numbers, of at most {MAX_SECONDS} s.")
    return values


def as_wav(samples: Samples, rate: int = RATE) -> bytes:
    """A 16-bit WAV file."""
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, rate, len(samples), "NONE", ""))
        writer.writeframes(np.rint(np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())
    return file.getvalue()


def resampled(samples: Samples, rate: int, new_rate: int = RATE) -> Samples:
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples[None]), "flt", "mono")
    frame.sample_rate = rate
    resampler = av.AudioResampler("flt", "mono", new_rate)
    pieces = [*resampler.resample(frame), *resampler.resample(None)]
    return np.concatenate([piece.to_ndarray()[0] for piece in pieces], dtype=np.float32)
