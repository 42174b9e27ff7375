"""What an analysis says about itself: what was read, how it was split, and with what settings."""

import platform
from importlib import metadata
from typing import Any

import numpy as np

from supertopics.core.corpus import Corpus
from supertopics.core.options import spell
from supertopics.core.splits import Split
from supertopics.core.terminal import counted
from supertopics.core.version import __version__
from supertopics.jobs.settings import Settings
from supertopics.models.base import TopicModel
from supertopics.models.coverage import no_known_word_notes
from supertopics.models.registry import entry_of
from supertopics.text import Vectorizer

NO_TEXT = "no text"
REPEATS_HELD_OUT = "repeats a held-out text"
IN_HELD_OUT_PART = "unlabelled, in a held-out group or period"


def count_rows(corpus: Corpus, split: Split) -> dict[str, Any]:
    """Each row is counted once, under train, holdout, unlabelled or a reason to set it aside."""
    assert corpus.copies is not None
    left_out = corpus.has_text & ~split.trains & ~split.held_out
    repeats = left_out & np.isin(corpus.copies, corpus.copies[split.held_out])
    unlabelled = split.trains & ~corpus.labelled & (corpus.target is not None)
    aside = {
        NO_TEXT: ~corpus.has_text,
        REPEATS_HELD_OUT: repeats,
        IN_HELD_OUT_PART: left_out & ~repeats,
    }
    return {
        "rows": len(corpus.has_text),
        "with_text": int(corpus.has_text.sum()),
        "train": int((split.trains & ~unlabelled).sum()),
        "holdout": int(split.held_out.sum()),
        "unlabelled": int(unlabelled.sum()),
        "set_aside": {reason: int(rows.sum()) for reason, rows in aside.items() if rows.any()},
    }


def opening_notes(
    corpus: Corpus, read: dict[str, Any], vectorizer: Vectorizer, quotes: bool
) -> list[str]:
    unread = corpus.has_text & (corpus.counts.getnnz(axis=1) == 0)
    return [
        reading_note(corpus, read),
        *corpus.notes,
        task_note(corpus),
        *vectorizer.notes(quotes=quotes),
        *no_known_word_notes(int(unread.sum()), read["with_text"]),
    ]


def reading_note(corpus: Corpus, read: dict[str, Any]) -> str:
    uses = {"train": "to train", "holdout": "held out", "unlabelled": "unlabelled"}
    parts = [f"{read[key]:,} {use}" for key, use in uses.items() if read[key]]
    parts += [f"{n:,} set aside ({reason})" for reason, n in read["set_aside"].items()]
    source = f"{corpus.source} ({corpus.description})"
    return f"Read {counted(read['rows'], 'row')} from {source}: {', '.join(parts)}."


def task_note(corpus: Corpus) -> str:
    if (target := corpus.target) is None:
        return "There is no target, so the topics are unsupervised."
    kind = f"{target.description} ({spell('task', target.task)})"
    return f"The target {target.name!r} is taken as {kind}: {target.reason}."


def split_note(corpus: Corpus, n_held_out: int) -> str:
    if not n_held_out:
        return "No rows were held out."
    if corpus.times is not None:
        clustered = " A group may be on both sides, and errors are clustered by group."
        return "The latest rows were held out." + clustered * (corpus.groups is not None)
    if corpus.groups is not None:
        return "Whole groups were held out, at random."
    return "Rows were held out at random, with repeated texts kept on one side."


def describe(
    corpus: Corpus,
    read: dict[str, Any],
    notes: list[str],
    settings: Settings,
    vectorizer: Vectorizer,
    estimator: TopicModel,
) -> dict[str, Any]:
    """The part of metrics.json, and of the report, that is not a measurement."""

    def column(option: Any) -> Any:
        return option if isinstance(option, str | int | None) else "given as values"

    used = {
        "text": corpus.text_columns,
        "target": None if corpus.target is None else corpus.target.name,
        "id": corpus.id_column,
        "group": column(settings.group),
        "time": column(settings.time),
        "segment": [] if corpus.segments is None else [str(name) for name in corpus.segments],
        "control": [] if corpus.controls is None else [str(name) for name in corpus.controls],
        "topics": len(estimator.topic_word_),
        "holdout": float(settings.holdout),
        "language": vectorizer.language_,
        "words": len(vectorizer.vocabulary_),
        "phrases": vectorizer.phrases,
        "seed": int(settings.seed),
    }
    if isinstance(estimator.random_state, int) and estimator.random_state != settings.seed:
        used["random_state"] = estimator.random_state
    fitted = {k: value for k, value in estimator.fitted_settings().items() if k != "n_topics"}
    entry = entry_of(estimator)
    return {
        "source": corpus.source,
        "model": entry.name,
        "model_title": entry.title,
        "model_method": entry.method,
        "model_source": entry.citation,
        "mention": estimator.mention_rule,
        "unsupported_codes": list(getattr(estimator, "unsupported_codes_", ())),
        "task_reason": task_note(corpus),
        "split": split_note(corpus, read["holdout"]),
        "read": read,
        "notes": list(dict.fromkeys(notes)),
        "settings": fitted | used,
        "versions": versions(estimator),
    }


def versions(estimator: TopicModel | None = None) -> dict[str, str]:
    packages = ["numpy", "scipy", "scikit-learn", "pandas"]
    if estimator is not None:
        packages.append(entry_of(estimator).engine)
    found = {name: metadata.version(name) for name in packages}
    return {"supertopics": __version__, "python": platform.python_version(), **found}
