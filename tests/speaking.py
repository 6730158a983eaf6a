"""What the tests of speech, therapy and the server share."""

import io
import os
import subprocess
import sys
from contextlib import contextmanager

import av
import numpy as np
from support import ROOT

from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.training.recording import Recording, words_of
from spikevox_neuro.apps.speech.training.voices import KOKORO_VOICES

RIGHT, WRONG, WORD = (
    ROOT / "tests" / "recordings" / f"{n}.ogg" for n in ("right", "wrong", "word")
)
SENTENCE = "The red rabbit likes to think in the sun on the grass."
WORDS = "Yellow lemon."
MARKUP = "<img src=x onerror=alert(1)>"


def phones_of(analysis):
    return [phone for word in analysis.words for phone in word.phones]


def flags_of(analysis):
    return [(w.text, p.phone) for w in analysis.words for p in w.phones if p.flagged]


def encoded(samples, container, codec, rate=48_000, layout="stereo"):
    """Samples at 16 kHz as the bytes of a file."""
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.float32(samples)[None], "flt", "mono")
        frame.sample_rate = 16_000
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def self_signed(folder):
    """A certificate for 127.0.0.1, and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), "subjectAltName=IP:127.0.0.1", *files], check=True)
    return certificate, key


def owner(app):
    """The headers of a caller who has the server's token."""
    return {"Authorization": f"Bearer {app.state.access.token}"}


@contextmanager
def serving(home, *options, **variables):
    """`spikevox serve` on a free loopback port: its process and its address.

    The process's `said` has the lines that it printed before it was ready.
    """
    command = [sys.executable, "-m", "spikevox_neuro", "serve", "--port", "0", *map(str, options)]
    environment = os.environ | {"SPIKEVOX_HOME": str(home)} | variables
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = server.said = []
            for line in server.stderr:
                said.append(line)
                if line.startswith("Serving on "):
                    break
            assert said[-1].startswith("Serving on "), said
            yield server, said[-1].split()[-1]
        finally:
            server.terminate()


_SAID_INSTEAD = {"red": "W", "rabbit": "W", "think": "F"}


def toy_recording(number):
    """The labels of RIGHT, or for an odd number of WRONG, as one of many speakers'."""
    words, wrong = words_of(SENTENCE), number % 2
    phones = [list(lexicon.listed(word)[0]) for word in words]
    errors = [_SAID_INSTEAD.get(word) if wrong else None for word in words]
    said = [[error or own[0], *own[1:]] for error, own in zip(errors, phones, strict=True)]
    scores = [
        [2.0 * (not error), *[2.0] * len(own[1:])]
        for error, own in zip(errors, phones, strict=True)
    ]
    if number > 5:
        voice = KOKORO_VOICES[number % len(KOKORO_VOICES)]
        return Recording(f"take-{number}", "synthetic", voice, words, phones, said, scores)
    labels = words, phones, said, scores, [], [5.0 if wrong else 10.0] * 4
    return Recording(f"take-{number}", "learner", str(number), *labels)
