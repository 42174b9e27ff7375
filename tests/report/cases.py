"""Every kind of analysis that the page must be able to show."""

import html
import json
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from supertopics.core.predictions import Predictions
from supertopics.core.state import from_json
from supertopics.core.themes import Themes, Topic
from supertopics.evaluation.assessment import assess
from supertopics.report import build_report, read_report, render_report
from supertopics.report.data import About
from supertopics.text.naming import name_topics
from tests.evaluation.studies import planted
from tests.report.reviews import REVIEW_THEMES, reviews

HOSTILE = "</script></style></svg>\"'><img/src=x/onerror=window.hacked=1>{{{{7*7}}}}$\\x$&amp;"


COMPATIBILITY = Path(__file__).parent.parent / "compatibility"


def report_data(case, themes=None, *, quotes=True, notes=(), cautions=(), better=None, **about):
    """A case's report data, after the trip through a file that it makes in use."""
    themes = themes or Themes.of_names(name_topics(case.summary))
    held_out, n_rows = int(case.scored.split.held_out.sum()), len(case.corpus)
    read = {"rows": n_rows, "with_text": n_rows, "train": n_rows - held_out, "holdout": held_out}
    about = {
        "source": "planted.csv",
        "model_title": "Planted",
        "model_method": "a model that was told the answers",
        "model_source": "Nobody 2000",
        "mention": "A text mentions what was planted in it.",
        "task_reason": "The task was given.",
        "read": read | {"unlabelled": 0, "set_aside": {"blank": 2}},
        "split": "The first rows were held out.",
        "settings": {"seed": 0, "text": ["title", "body"]},
        "versions": {"supertopics": "0"},
    } | about
    evidence = assess(case.scored, case.summary, themes)
    evidence = replace(evidence, findings=replace(evidence.findings, better=better))
    options = {"themes": themes, "quotes": quotes, "notes": notes, "cautions": cautions}
    about = from_json(About, about)
    stored = build_report(case.scored, evidence, clean=str, about=about, **options).to_json()
    return read_report(json.loads(json.dumps(stored, allow_nan=False)))


def with_everything(task):
    case = planted(task, n_unlabelled=60)
    rows = np.arange(len(case.corpus))
    controls = pd.DataFrame({"size": np.sin(rows), "region": np.where(rows % 3, "north", None)})
    times = np.datetime64("2020-01-01") + rows[::-1] * np.timedelta64(3, "D")
    segments = pd.DataFrame({"shop": np.array(["a", "b", "c"])[rows % 3]})
    case = case.with_corpus(groups=rows // 4, times=times, controls=controls, segments=segments)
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
    segments = pd.DataFrame({text: np.where(np.arange(400) % 2, text, "=1+1")})
    parents = {label: [text + label[-1]] for label in case.corpus.classes.tolist()}
    case = case.with_corpus(segments=segments, parents=parents)
    names = [text, '=HYPERLINK("x","y")', "-2+3", '"=1";@SUM(1)']
    themes = Themes(tuple(Topic(name, description=text) for name in names))
    about = dict.fromkeys(["source", "model_title", "model_source", "task_reason", "split"], text)
    about |= {key: [text] for key in ("notes", "cautions", "unsupported_codes")}
    return report_data(case, themes, **about, settings={text: text}, versions={text: text})


def in_a_tree(n_labels, n_rows, per_family):
    case = planted(n_rows=n_rows, n_topics=n_labels + 2, n_labels=n_labels, label="intent_{}")
    parents = {
        label: [f"family {row // per_family}", f"branch {row // per_family % 2}"]
        for row, label in enumerate(case.corpus.classes.tolist())
    }
    return case.with_corpus(parents=parents)


def edited_themes():
    topics = list(REVIEW_THEMES)
    topics[4] = replace(topics[4], name="Cost", suggested_name="Cost", description="What it costs.")
    topics[5] = replace(topics[5], dropped=True)
    topics[:2] = (replace(topic, in_codebook=True) for topic in topics[:2])
    return Themes(tuple(topics))


def edited():
    data = report_data(reviews(), edited_themes(), unsupported_codes=["Parking"])
    return replace(data, merges=[(3, 4), (0, 1), (4, 5)])


def without_a_target():
    case = planted(None)
    segments = pd.DataFrame(
        {"half": np.where(case.scored.predictions.shares[:, 0] > 0.1, "x", "y")}
    )
    return case.with_corpus(segments=segments, times=np.arange(400) // 100 + 2020.0)


def section(page, name):
    return page.split(f'<section id="{name}">')[1].split("</section>")[0]


def sheets(page):
    found = re.findall(r"data-name=\"([^\"]+)\" data-sheet='([^']*)'", page)
    return {name: json.loads(sheet) for name, sheet in found}


def read(page):
    """The page's text, and all that can be downloaded from it."""
    body = re.sub("<[^>]*>", "", page.split("<body>")[-1].split("<script>")[0])
    return html.unescape(body) + json.dumps(sheets(page))


def released(folder):
    return read_report(stored(folder))


def stored(folder):
    return json.loads((COMPATIBILITY / folder / "report_data.json").read_text(encoding="utf-8"))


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
    "no target, but segments": without_a_target,
    "150 labels in a tree": lambda: in_a_tree(150, 2000, 15),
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
    "long labels": lambda: planted(
        n_topics=28, n_labels=26, label="a_long_and_unbroken_label_name_{}"
    ),
    "Chinese": lambda: planted(word="酒店{}", label="类别{}"),
    "right to left": lambda: planted(word="مرحبا{}", label="שלום {}"),
}


READY = {
    "reviews": lambda: report_data(reviews(), REVIEW_THEMES, better="high"),
    "long documents": lambda: replace(data_for("labels"), long_texts=True),
    "edited": edited,
    "hostile": hostile,
    "released labels": lambda: released("folder"),
    "released passages": lambda: released("releases/da470a5/passage-folder"),
    "released number": lambda: released("releases/8e20d14/folder"),
}
NAMES = [*CASES, *READY]


@cache
def data_for(name):
    return READY[name]() if name in READY else report_data(CASES[name]())


@cache
def page_for(name):
    return render_report(data_for(name))


def ragged(seed):
    """A case with whatever real exports have: blank texts, tiny groups, and gaps in any column."""
    rng = np.random.default_rng(seed)
    n_rows = int(rng.choice([15, 60, 300]))
    task = [None, "number", "class", "multilabel"][seed % 4]
    n_topics = int(rng.integers(2, 12))
    case = planted(
        task,
        n_rows=n_rows,
        n_topics=n_topics,
        n_labels=int(rng.integers(2, n_topics + 1)),
        holdout=rng.choice([0, 0.1, 0.5]),
        n_unlabelled=int(rng.choice([0, n_rows // 3])) if task else 0,
    )
    rows, held_out = np.arange(n_rows), case.scored.split.held_out
    blank = ~held_out & (rows >= n_rows * rng.choice([0.85, 1]))
    bands = np.searchsorted(np.sort(rng.random(rng.integers(1, 6))), rows / n_rows)
    case = case.with_corpus(
        has_text=~blank,
        segments=pd.DataFrame({"band": bands.astype(str), "blank": blank.astype(str)}),
        times=2000.0 + bands if rng.random() < 0.7 else None,
        groups=rows // rng.choice([2, 40]) if rng.random() < 0.5 else None,
    )
    split = replace(case.scored.split, trains=~held_out & ~blank)
    case = case.with_scored(split=split)
    return case.unsupervised() if task and rng.random() < 0.2 else case
