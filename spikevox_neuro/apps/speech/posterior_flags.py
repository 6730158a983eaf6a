"""Flags from the posteriors alone, for a scorer that never met an added or a lone sound."""

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.speech.evidence import Evidence
from spikevox_neuro.apps.speech.phones import BLANK, CATEGORIES, VOWELS

_ADDED_FROM, _SPLIT_FROM, _OUTRANKED_FROM = 3.5, 1.0, 1.5
"""Log odds. A vowel that splits a cluster is brief, and seldom decoded by mistake."""


def added_sounds(evidence: Evidence) -> NDArray[np.bool_]:
    label, after = evidence.added.T
    in_cluster = evidence.members[:, CATEGORIES.index("cluster")]
    continues = np.append(in_cluster[1:] & (np.diff(evidence.alignment.words) == 0), False)
    splits = in_cluster & continues & (after == 1) & (label < len(VOWELS))
    likely = evidence.added_odds > np.where(splits, _SPLIT_FROM, _ADDED_FROM)
    return np.asarray(likely & (evidence.others == 1))


def is_another_lone_sound(evidence: Evidence) -> bool:
    """A held sound has no clear peak, and such a scorer then passes whichever was expected."""
    phones, first = evidence.alignment.phones, evidence.posteriors[0]
    return len(phones) == 1 and bool(first[:BLANK].max() - first[phones[0]] > _OUTRANKED_FROM)
