"""Which letters of a word spell each of its phones."""

from collections.abc import Sequence
from functools import lru_cache

from spikevox_neuro.apps.speech.phones import bare, is_vowel

_LISTED = """
    AA a o ah au aw al ea e, AE a au, AH a e i o u y ou io ia ai oo oe eo ie,
    AO o a au aw ou oa oo al augh ough, AW ou ow au ough, AY i y igh ie ye ei ai ey uy eye eigh,
    EH e ea a ai ue ie ay ei, ER er ir ur or ar ear our err urr arr orr re ure ere yr r,
    EY a ai ay ey ei ea eigh aigh e et, IH i e y a u ui ea ee ie ai o,
    IY e ee ea y i ie ei ey eo, OW o oa ow oe ou ough oh au eau, OY oi oy, UH oo u ou o oul,
    UW oo u o ew ue ou ui oe ough eu, B b bb, CH ch tch t ti c, D d dd, DH th, F f ff ph gh,
    G g gg gh gu x, HH h wh j, JH j g dg d gg, K k c ck ch q cc x, L l ll, M m mm mb mn,
    N n nn kn gn, NG ng n, P p pp, R r rr wr rh, S s ss c sc ps z, SH sh ti ci ss ssi s ch c t,
    T t tt d th, TH th, V v f, W w wh u, Y y i j, Z z zz s ss x, ZH s si g z j
"""
_SPELLINGS = {phone: set(letters) for phone, *letters in map(str.split, _LISTED.split(","))}
_LONGEST = 4
_SILENT, _SHARED, _ODD = 1.0, 1.5, 2.5
"""Costs of a letter with no phone, of a phone with no letter, and of an unlisted spelling."""


@lru_cache(maxsize=8192)
def letter_spans(word: str, phones: Sequence[str]) -> tuple[tuple[int, int], ...]:
    """A span for each phone of a lower-case word. A phone with no letter gets an empty one."""
    best: dict[tuple[int, int], tuple[float, tuple[tuple[int, int], ...]]] = {(0, 0): (0, ())}

    def offer(place: tuple[int, int], cost: float, spans: tuple[tuple[int, int], ...]) -> None:
        if place not in best or cost < best[place][0]:
            best[place] = cost, spans

    for letter in range(len(word) + 1):
        for at in range(len(phones) + 1):
            cost, spans = best[letter, at]
            offer((letter + 1, at), cost + _SILENT, spans)
            if at == len(phones):
                continue
            offer((letter, at + 1), cost + _SHARED, (*spans, (letter, letter)))
            for end in range(letter + 1, min(len(word), letter + _LONGEST) + 1):
                if word[letter:end] in _SPELLINGS[bare(phones[at])]:
                    offer((end, at + 1), cost, (*spans, (letter, end)))
                elif end == letter + 1:
                    odd = _ODD - (is_vowel(phones[at]) == (word[letter] in "aeiouy"))
                    offer((end, at + 1), cost + odd, (*spans, (letter, end)))
    return best[len(word), len(phones)][1]
