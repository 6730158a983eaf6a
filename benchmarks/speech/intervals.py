"""Figures with intervals over speakers. Each is also kept by name, for reports/speech.json."""

import numpy as np

RESAMPLES = 300
FIGURES = {}


def interval(name, statistic, speakers, *columns, form="{:.3f}"):
    """`statistic(*columns)`, with its 95% interval from a bootstrap over speakers."""
    columns, speakers = [np.asarray(column) for column in columns], np.asarray(speakers)
    FIGURES[name] = value = float(statistic(*columns))
    groups = [np.flatnonzero(speakers == one) for one in np.unique(speakers)]
    if len(groups) < 3:
        return form.format(value)
    draws = np.random.default_rng(0).integers(len(groups), size=(RESAMPLES, len(groups)))
    picks = (np.concatenate([groups[at] for at in draw]) for draw in draws)
    ends = np.nanpercentile([statistic(*(c[p] for c in columns)) for p in picks], [2.5, 97.5])
    return f"{form.format(value)} ({' to '.join(map(form.format, ends))})"


def rate(name, speakers, hits, tries=None):
    tries = np.ones(len(hits)) if tries is None else tries
    return interval(name, lambda a, b: a.sum() / b.sum(), speakers, hits, tries, form="{:.1%}")
