"""The sections of reports/speech.md that compare the scores with the experts'."""

from collections import defaultdict

import numpy as np
from sklearn.metrics import f1_score, precision_score, recall_score, roc_auc_score

from benchmarks.speech.intervals import FIGURES, interval
from spikevox_neuro.apps.speech.equations import severity
from spikevox_neuro.apps.speech.phones import CATEGORIES, TABLE, bare
from spikevox_neuro.apps.speech.scoring import SENTENCE_SCORES
from spikevox_neuro.apps.speech.training.fit_scorer import WRONG_BELOW
from spikevox_neuro.reporting.document import Heading, Plot, Table
from spikevox_neuro.reporting.plotting import plotting

_PUBLISHED = (
    "Published figures are for the whole test set, and so do not compare directly with these, "
    "which are for half of its speakers: GOPT has phone PCC 0.612 and sentence PCC 0.742, and "
    "HMamba, on Kaldi and three speech encoders, 0.739 and 0.829. This half has more poor "
    "speakers, which raises a correlation. Release 0.3.0 had 0.757 and 0.729 on it, and 0.719 "
    "and 0.710 on the whole set; its children had 0.633 and 0.598. So expect a phone PCC "
    "about 0.04 lower there, and a sentence PCC about 0.02 lower (estimated)."
)


def pcc(a, b):
    return np.corrcoef(a, b)[0, 1]


def phones_of(analysis):
    return [phone for word in analysis.words for phone in word.phones]


def truths_of(fields):
    return np.concatenate([word["phone_scores"] for word in fields["words"]])


def score_table(phones):
    """[phone, score on the corpus's scale of 0 to 2, or flag]."""
    return np.array([(phone.score / 50, phone.flagged) for phone in phones]).reshape(-1, 2)


def total_of(analysis):
    """The learned score, or else the mean of the phones'."""
    return analysis.score if analysis.overall.total is None else analysis.overall.total


def accuracy_row(label, rows, method):
    truths = [truths_of(fields) for fields, _ in rows]
    scores = [score_table(phones_of(own[method])) for _, own in rows]
    speakers = [fields["speaker"] for fields, _ in rows]
    return _accuracy(
        label, speakers, truths, scores, [total_of(own[method]) for _, own in rows], rows
    )


def sentence_parts(rows):
    if rows[0][1]["sim"].overall.total is None:
        return []
    speakers, table = [fields["speaker"] for fields, _ in rows], []
    for ours, theirs in zip(
        SENTENCE_SCORES, ("accuracy", "fluency", "prosodic", "total"), strict=True
    ):
        truth = np.array([10 * fields[theirs] for fields, _ in rows])
        learned = np.array([getattr(own["sim"].overall, ours) for _, own in rows])
        means = [own["sim"].score for _, own in rows]
        table.append(
            [
                ours,
                interval(f"overall.{ours}: PCC", pcc, speakers, truth, learned),
                f"{np.abs(truth - learned).mean():.1f}",
                interval(f"mean of phones against {ours}: PCC", pcc, speakers, truth, means),
            ]
        )
    words = [word for _, own in rows for word in own["sim"].words]
    FIGURES["learners' words unread"] = unread = np.mean([word.omitted for word in words])
    whole = np.mean([fields["completeness"] == 10 for fields, _ in rows])
    return [
        Heading("Sentence scores"),
        Table(["overall", "PCC", "Mean error, of 100", "PCC of the mean of phones"], table),
        f"Completeness is counted, not learned: the experts give full marks to {whole:.1%} of "
        f"these recordings. {unread:.2%} of their {len(words):,} words are called unread, and "
        "their phones enter the figures above with a score of 0.",
    ]


def dictionary_row(rows):
    """The experts' scores fit only the words for which the same phones were chosen."""
    rows = [(fields, own["dictionary"]) for fields, own in rows if own["dictionary"]]
    truths, scores = [], []
    for fields, analysis in rows:
        same = [
            (theirs["phone_scores"], ours.phones)
            for theirs, ours in zip(fields["words"], analysis.words, strict=False)
            if list(map(bare, theirs["phones"])) == [bare(phone.phone) for phone in ours.phones]
        ]
        truths.append([score for word, _ in same for score in word])
        scores.append(score_table(phone for _, word in same for phone in word))
    speakers, means = [f["speaker"] for f, _ in rows], [total_of(analysis) for _, analysis in rows]
    return _accuracy("with the dictionary's phones", speakers, truths, scores, means, rows)


def _accuracy(label, speakers, truths, scores, means, rows):
    each = np.repeat(speakers, list(map(len, truths)))
    truth, (score, flagged) = np.concatenate(truths), np.concatenate(scores).T
    wrong = truth < WRONG_BELOW
    return [
        label,
        interval(f"{label}: phone PCC", pcc, each, truth, score),
        f"{np.mean((truth - score) ** 2):.3f}",
        interval(f"{label}: sentence PCC", pcc, speakers, [f["total"] for f, _ in rows], means),
        interval(f"{label}: F1", f1_score, each, wrong, flagged),
        f"{precision_score(wrong, flagged):.2f} / {recall_score(wrong, flagged):.2f}",
    ]


def balanced(truths, guesses):
    return np.mean([(guesses[truths == level] == level).mean() for level in np.unique(truths)])


def learner_parts(rows, refused):
    children = [row for row in rows if row[0]["age"] < 18]
    table = [
        accuracy_row("on sim", rows, "sim"),
        accuracy_row("children only", children, "sim"),
        accuracy_row("adults only", [row for row in rows if row[0]["age"] >= 18], "sim"),
        dictionary_row(rows),
        accuracy_row("the dense baseline", [row for row in rows if row[1]["dense"]], "dense"),
    ]
    if rows[0][1]["literal"]:
        table.append(accuracy_row("the phone heads' confidence alone", rows, "literal"))
    speakers = [fields["speaker"] for fields, _ in rows]
    counted = [
        severity((truths_of(f) < WRONG_BELOW).sum() / max(1, len(f["words"]) / 12)) for f, _ in rows
    ]
    ours = [own["sim"].severity for _, own in rows]
    levels = ["none", "mild", "moderate", "severe"]
    pairs = list(zip(counted, ours, strict=True))
    return [
        Heading("Against the experts"),
        f"{len(rows):,} recordings of {len(set(speakers))} Mandarin-speaking learners from "
        f"speechocean762's official test set, {len(children)} of them by children. Refused, and "
        f"left out: {len(refused)} more. PCC is the Pearson correlation, and MSE the mean squared "
        "error. A phone is wrong if the five experts' mean is under 1.3 of 2. Sentence PCC "
        "compares the experts' total with overall.total, or with the mean of the phones where "
        "that is lacking. The first four rows are on sim, with the corpus's phones but for the "
        "last, which counts only the words where the dictionary agrees.",
        Table(["", "Phone PCC", "MSE", "Sentence PCC", "F1", "Precision / recall"], table),
        *[_PUBLISHED] * bool(rows[0][1]["literal"]),
        "Severity has a balanced accuracy of "
        f"{interval('severity', balanced, speakers, counted, ours, form='{:.1%}')} against "
        "equation 16 on the experts' counts; guessing gives 25%.",
        Table(
            ["Experts' count", *(f"called {level}" for level in levels)],
            [[a, *(str(pairs.count((a, b))) for b in levels)] for a in levels],
        ),
    ]


def category_parts(rows):
    phones, found = defaultdict(list), defaultdict(list)
    for fields, own in rows:
        truths = defaultdict(list)
        for phone, truth in zip(phones_of(own["sim"]), truths_of(fields), strict=True):
            for name in phone.categories or ["other"]:
                phones[name].append((fields["speaker"], truth, phone.score, phone.flagged))
                truths[name].append(truth)
        for name in set(truths) - {"other"}:
            ours, theirs = own["sim"].categories[name], own["literal"].categories[name]
            if ours.status == "not assessed":
                continue
            values = ours.doubt, theirs.score, ours.score, ours.confidence
            found[name].append((fields["speaker"], min(truths[name]) < WRONG_BELOW, *values))
    by_phone = []
    for name in [*CATEGORIES, "other"]:
        speakers, truth, score, flagged = map(np.array, zip(*phones[name], strict=True))
        wrong = truth < WRONG_BELOW
        by_phone.append(
            [
                TABLE[name].title if name in TABLE else "Other sounds",
                f"{len(truth):,}",
                f"{wrong.sum():,}",
                interval(f"{name}: phone PCC", pcc, speakers, truth, score),
                interval(f"{name}: F1", f1_score, speakers, wrong, flagged),
            ]
        )
    kinds = np.repeat(CATEGORIES, [len(found[name]) for name in CATEGORIES])
    every = [one for name in CATEGORIES for one in found[name]]
    speakers, wrong, *methods = map(np.array, zip(*every, strict=True))
    limits = np.array([TABLE[name].threshold for name in kinds])
    alphas = np.array([TABLE[name].weights[0] for name in kinds])
    labels = {
        "equation 1 with β = γ = 0": (alphas * methods[0], limits),
        "the paper's literal method": (methods[1], limits),
        "equation 1 on spikevox-scorer": (methods[2], limits),
        "its calibrated confidence, from 0.5": (methods[3], 0.5),
    }

    def mean_auc(wrong, score, kinds):
        return np.mean([roc_auc_score(wrong[kinds == k], score[kinds == k]) for k in CATEGORIES])

    spikes = [
        [
            label,
            interval(f"{label}: AUC", mean_auc, speakers, wrong, score, kinds),
            interval(f"{label}: category F1", f1_score, speakers, wrong, score > limit),
        ]
        for label, (score, limit) in labels.items()
    ]
    return [
        Heading("Each category"),
        Table(["", "Phones", "Wrong", "Phone PCC", "F1"], by_phone),
        Heading("What the spikes add"),
        "The question here is whether a recording has any wrong phone in a category. AUC, the "
        "area under the ROC curve, is the mean over the categories, and F1 is at Table I's "
        "thresholds, which were made for habits and not for single errors. The literal method "
        "reads a 384-wide SpikeGPT of one block, trained on a thirtieth of the sentence corpus.",
        Table(["Score of a category", "AUC", "F1"], spikes),
        *calibration_parts(wrong, methods[3]),
    ]


def calibration_parts(wrong, confidence):
    bins = np.minimum(9, (10 * confidence).astype(int))
    said, true, sizes = np.array(
        [(confidence[bins == b].mean(), wrong[bins == b].mean(), sum(bins == b)) for b in set(bins)]
    ).T
    FIGURES["calibration error"] = gap = np.average(abs(said - true), weights=sizes)
    plots: list[Plot] = []
    with plotting(plots, "speech.png", "Stated confidence against true errors", 3.2) as sheet:
        axes = sheet.subplots()
        axes.plot([0, 1], [0, 1], color="#999999", linestyle=":", label="perfect")
        axes.plot(said, true, marker="o", color="#0072b2", label="spikevox-scorer")
        axes.set(
            xlabel="stated probability of an error in a category", ylabel="share with an error"
        )
        axes.legend()
    return [f"The expected calibration error is {gap:.3f}, over ten bins.", *plots]
