"""Every kind of analysis that the page must be able to show."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from supertopics.core.predictions import Predictions
from tests.evaluation.studies import planted

HOSTILE = "</script></style></svg>\"'><img/src=x/onerror=window.hacked=1>{{{{7*7}}}}$\\x$&amp;"


def with_everything(task):
    case = planted(task, n_unlabelled=60)
    rows = np.arange(len(case.corpus))
    controls = pd.DataFrame({"size": np.sin(rows), "region": np.where(rows % 3, "north", None)})
    times = np.datetime64("2020-01-01") + rows[::-1] * np.timedelta64(3, "D")
    case = case.with_corpus(groups=rows // 4, times=times, controls=controls)
    return case.with_summary(stability=np.linspace(0.2, 0.9, 4))


def identical_topics():
    case = planted("number", n_topics=5)
    said = Predictions(np.full((400, 5), 0.2), np.full(400, 3.0))
    topic_word = np.tile(case.summary.topic_word[0], (5, 1))
    return case.with_scored(predictions=said).with_summary(topic_word=topic_word)


def unused_topic():
    case = planted("number")
    shares = case.scored.predictions.shares * [1, 1, 1, 0] + [1e-3, 0, 0, 0]
    shares /= shares.sum(axis=1, keepdims=True)
    case = case.with_scored(predictions=replace(case.scored.predictions, shares=shares))
    return case.with_summary(shares=shares.mean(axis=0))


def label_only_held_out():
    case = planted()
    labels, said = case.corpus.target.labels, case.scored.predictions
    first = np.arange(400)[:, None] == 0
    indicator = np.hstack([first, labels.indicator & ~first])
    case = case.with_labels(classes=np.append("a new one", labels.classes), indicator=indicator)
    return case.with_scored(
        predictions=Predictions(
            said.shares, *(np.pad(part, ((0, 0), (1, 0))) for part in (said.output, said.chosen))
        ),
    )


def hostile():
    case = planted(word=HOSTILE + "{}", label=HOSTILE + "{}", n_unlabelled=30)
    text = HOSTILE.format() + "\u202e\x00"
    controls = pd.DataFrame({text: np.arange(400.0) % 7})
    case = case.with_target(name=text).with_corpus(controls=controls, ids=["\ud800" + text] * 400)
    about = dict.fromkeys(["source", "model", "task_reason", "split"], text)
    about |= {"notes": [text], "settings": {text: text}, "versions": {text: text}}
    return case.data(about=about)


CASES = {
    "labels": planted,
    "two labels": lambda: planted(n_labels=2, label="{}"),
    "number": lambda: planted("number"),
    "several labels": lambda: planted("multilabel", n_unlabelled=100),
    "partly labelled": lambda: planted(n_unlabelled=200),
    "labels with everything": lambda: with_everything("class"),
    "number with everything": lambda: with_everything("number"),
    "several labels with everything": lambda: with_everything("multilabel"),
    "no target": lambda: planted(None),
    "unsupervised with labels": lambda: planted().unsupervised(),
    "unsupervised with a number": lambda: planted("number").unsupervised(),
    "labels, nothing held out": lambda: planted(holdout=0, n_unlabelled=50),
    "number, nothing held out": lambda: planted("number", holdout=0),
    "tiny": lambda: planted(n_rows=12),
    "one row held out": lambda: planted("number", n_rows=5, holdout=0.2),
    "one topic": lambda: planted("number", n_topics=1),
    "identical topics": identical_topics,
    "unused topic": unused_topic,
    "label only held out": label_only_held_out,
    "77 labels": lambda: planted(
        n_rows=1500, n_topics=80, n_labels=77, label="a_long_and_unbroken_label_name_{}"
    ),
    "Chinese": lambda: planted(word="酒店{}", label="类别{}"),
    "right to left": lambda: planted(word="مرحبا{}", label="שלום {}"),
}


@cache
def data_for(name):
    return hostile() if name == "hostile" else CASES[name]().data()


NAMES = [*CASES, "hostile"]
