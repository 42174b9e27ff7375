"""What an analysis says about itself: what was read, how it was split, and with what settings."""

import platform
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from importlib import metadata
from typing import Any

import numpy as np

from supertopics.core import progress
from supertopics.core.corpus import Corpus
from supertopics.core.notes import (
    Note,
    Quote,
    Severity,
    detail,
    notice,
    screened,
    screening,
)
from supertopics.core.options import spell
from supertopics.core.splits import Split
from supertopics.core.version import __version__
from supertopics.evaluation.assessment import Evidence
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.jobs.settings import Settings
from supertopics.models.base import TopicModel
from supertopics.models.predictions import no_known_word_notes
from supertopics.models.registry import entry_of
from supertopics.text import Vectorizer
from supertopics.text.cleaning.personal import mask_personal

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


def private_notes(*, quotes: bool) -> AbstractContextManager[None]:
    """Inside this block no note has a personal detail nor, without `quotes`, words of a text."""

    def private(value: Any) -> Any:
        if isinstance(value, Note):
            return replace(value, values={name: private(v) for name, v in value.values.items()})
        if isinstance(value, Quote):
            return Quote(mask_personal(value.text) if quotes else "")
        return mask_personal(value) if isinstance(value, str) else value

    return screening(private)


def kept_notes(notes: Iterable[Note | str]) -> list[Note]:
    """As they may be stored: screened, and each once."""
    typed = (n if isinstance(n, Note) else notice("plain", "{text}", text=n) for n in notes)
    return list({str(note): note for note in map(screened, typed)}.values())


def worded(notes: Iterable[Note | str]) -> list[str]:
    return [str(note) for note in kept_notes(notes)]


def opening_notes(corpus: Corpus, read: dict[str, Any], vectorizer: Vectorizer) -> list[Note]:
    unread = corpus.has_text & (corpus.counts.getnnz(axis=1) == 0)
    return [
        reading_note(corpus, read),
        *corpus.notes,
        task_note(corpus),
        *vectorizer.notes(),
        *no_known_word_notes(int(unread.sum()), read["with_text"]),
    ]


def reading_note(corpus: Corpus, read: dict[str, Any]) -> Note:
    uses = {"train": "to train", "holdout": "held out", "unlabelled": "unlabelled"}
    parts = [f"{read[key]:,} {use}" for key, use in uses.items() if read[key]]
    parts += [f"{n:,} set aside ({reason})" for reason, n in read["set_aside"].items()]
    wording = "Read {rows:counted row} from {source} ({format}): {parts}."
    source = {"source": corpus.source, "format": corpus.description}
    return detail("read", wording, rows=read["rows"], parts=", ".join(parts), **source)


def task_note(corpus: Corpus) -> Note:
    if (target := corpus.target) is None:
        return detail("no_target", "There is no target, so the topics are unsupervised.")
    return detail(
        "task",
        "The target {name!r} is taken as {kind} ({option}): {reason}.",
        name=target.name,
        kind=target.description,
        option=spell("task", target.task),
        reason=target.reason,
    )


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
    notes: Iterable[Note | str],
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
        "unsupported_codes": list(estimator.offers().unsupported_codes),
        "task_reason": str(screened(task_note(corpus))),
        "split": split_note(corpus, read["holdout"]),
        "read": read,
        "notes": kept_notes(notes),
        "settings": fitted | used,
        "versions": versions(estimator),
    }


def with_coding(about: dict[str, Any], scored: ScoredCorpus) -> dict[str, Any]:
    """With how many texts are non-answers, and how many of the others' passages have no theme."""
    has_text, passages = scored.corpus.has_text, scored.passages
    answered, uncoded = scored.predictions.answers(has_text), None
    n_non_answers = int((has_text & ~answered).sum())
    notes = non_answer_notes(n_non_answers, int(has_text.sum()))
    if passages is not None and (n_passages := int(answered[passages.row].sum())):
        n_coded = int(answered[passages.row[np.unique(passages.entries()[0])]].sum())
        n_left = n_passages - n_coded
        uncoded = {"passages": n_passages, "uncoded": n_left, "share": n_left / n_passages}
        wording = (
            "{share:.0%} of the {passages:counted passage} fit no theme, and are left uncoded."
        )
        notes += [detail("uncoded", wording, **uncoded)] * (uncoded["share"] >= 0.005)
    progress.say(*notes)
    read = about["read"] | {"non_answers": n_non_answers}
    return about | {"read": read, "uncoded": uncoded, "notes": [*about["notes"], *notes]}


def non_answer_notes(n_non_answers: int, n_texts: int) -> list[Note]:
    wording = (
        'Took {n:,} of {all:counted text} for non-answers, such as "no comment". They have no '
        "theme and are outside the base of shares, but count in an outcome's mean."
    )
    return [notice("non_answers", wording, n=n_non_answers, all=n_texts)] * bool(n_non_answers)


def with_cautions(about: dict[str, Any], warnings: Iterable[Note | str]) -> dict[str, Any]:
    cautions = [replace(note, severity=Severity.CAUTION) for note in kept_notes(warnings)]
    return about | {"notes": kept_notes([*about["notes"], *cautions]), "cautions": cautions}


def metrics(task: str | None, evidence: Evidence, about: dict[str, Any]) -> dict[str, Any]:
    """The content of metrics.json."""
    found = {"task": task, "model": about["model"], **evidence.metrics, **about}
    found["notes"] = worded([*about["notes"], *evidence.metrics["notes"]])
    found["cautions"] = worded(about["cautions"])
    if (stability := evidence.summary.stability) is not None:
        found["topic_quality"] = found["topic_quality"] | {"stability": float(np.mean(stability))}
    return found


def versions(estimator: TopicModel | None = None) -> dict[str, str]:
    packages = ["numpy", "scipy", "scikit-learn", "pandas"]
    if estimator is not None:
        packages.append(entry_of(estimator).engine)
    found = {name: metadata.version(name) for name in packages}
    return {"supertopics": __version__, "python": platform.python_version(), **found}
