"""What an analysis says about itself: what was read, how it was split, and with what settings."""

import platform
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, replace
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
from supertopics.core.predictions import AssignedPassages, columns_at
from supertopics.core.splits import Split
from supertopics.core.version import __version__
from supertopics.evaluation.assessment import Evidence
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.jobs.settings import Settings
from supertopics.models.base import TopicModel
from supertopics.models.predictions import no_known_word_notes
from supertopics.models.registry import entry_of
from supertopics.report.data import About, RowCounts, Uncoded
from supertopics.text import Vectorizer
from supertopics.text.cleaning.personal import mask_personal

NO_TEXT = "no text"
REPEATS_HELD_OUT = "repeats a held-out text"
IN_HELD_OUT_PART = "unlabelled, in a held-out group or period"


@dataclass(frozen=True)
class Record:
    """All that metrics.json and the report say besides measurements. Notes include `cautions`."""

    model: str
    about: About
    notes: list[Note]
    cautions: list[Note] = field(default_factory=list)

    def with_about(self, notes: Iterable[Note], **changes: Any) -> "Record":
        return replace(self, about=replace(self.about, **changes), notes=[*self.notes, *notes])

    def with_coding(self, scored: ScoredCorpus) -> "Record":
        """With how many texts are non-answers, and how many of the others' passages are uncoded."""
        has_text = scored.corpus.has_text
        answered, uncoded = scored.predictions.answers(has_text), None
        n_non_answers = int((has_text & ~answered).sum())
        notes = non_answer_notes(n_non_answers, int(has_text.sum()))
        passages, ends = scored.passages or AssignedPassages.none(), scored.corpus.column_ends
        questions = columns_at(ends, passages.row, passages.start)
        of_answers = passages.answered(ends, len(has_text))[passages.row, questions]
        if n_passages := int((of_answers := of_answers & answered[passages.row]).sum()):
            n_coded = int(of_answers[np.unique(passages.entries()[0])].sum())
            uncoded = Uncoded(n_passages, (n_passages - n_coded) / n_passages)
            wording = (
                "{share:.0%} of the {passages:counted passage} fit no theme, and are left uncoded."
            )
            notes += [detail("uncoded", wording, **vars(uncoded))] * (uncoded.share >= 0.005)
        progress.say(*notes)
        read = replace(self.about.read, non_answers=n_non_answers)
        return self.with_about(notes, read=read, uncoded=uncoded)

    def with_cautions(self, warnings: Iterable[Note | str]) -> "Record":
        cautions = [replace(note, severity=Severity.CAUTION) for note in kept_notes(warnings)]
        return replace(self, notes=kept_notes([*self.notes, *cautions]), cautions=cautions)

    def metrics(self, task: str | None, evidence: Evidence) -> dict[str, Any]:
        """The content of metrics.json."""
        found = {"task": task, "model": self.model, **evidence.metrics, **asdict(self.about)}
        found["notes"] = worded([*self.notes, *evidence.metrics["notes"]])
        found["cautions"] = worded(self.cautions)
        for size in ("sampled_from", "learnt_from"):
            if found[size] is None:
                del found[size]
        if (uncoded := self.about.uncoded) is not None:
            found["uncoded"]["uncoded"] = round(uncoded.share * uncoded.passages)
        if (stability := evidence.summary.stability) is not None:
            found["topic_quality"] = found["topic_quality"] | {"stability": float(stability.mean())}
        return found


def count_rows(corpus: Corpus, split: Split) -> RowCounts:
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
    return RowCounts(
        rows=len(corpus),
        with_text=int(corpus.has_text.sum()),
        train=int((split.trains & ~unlabelled).sum()),
        holdout=int(split.held_out.sum()),
        unlabelled=int(unlabelled.sum()),
        set_aside={reason: int(rows.sum()) for reason, rows in aside.items() if rows.any()},
    )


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


def opening_notes(corpus: Corpus, read: RowCounts, vectorizer: Vectorizer) -> list[Note]:
    unread = corpus.has_text & (corpus.counts.getnnz(axis=1) == 0)
    return [
        reading_note(corpus, read),
        *corpus.notes,
        task_note(corpus),
        *vectorizer.notes(),
        *no_known_word_notes(int(unread.sum()), int(corpus.has_text.sum())),
    ]


def reading_note(corpus: Corpus, read: RowCounts) -> Note:
    uses = {"to train": read.train, "held out": read.holdout, "unlabelled": read.unlabelled}
    parts = [f"{n:,} {use}" for use, n in uses.items() if n]
    parts += [f"{n:,} set aside ({reason})" for reason, n in read.set_aside.items()]
    wording = "Read {rows:counted row} from {source} ({format}): {parts}."
    source = {"source": corpus.source, "format": corpus.description}
    return detail("read", wording, rows=read.rows, parts=", ".join(parts), **source)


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
    read: RowCounts,
    notes: Iterable[Note | str],
    settings: Settings,
    vectorizer: Vectorizer,
    estimator: TopicModel,
) -> Record:
    def column(option: Any) -> Any:
        return option if isinstance(option, str | int | None) else "given as values"

    used = {
        "text": corpus.text_columns,
        "target": None if corpus.target is None else corpus.target.name,
        "id": corpus.id_column,
        "group": column(settings.group),
        "time": column(settings.time),
        "weight": corpus.weight_column,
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
    about = About(
        source=corpus.source,
        model_title=entry.title,
        model_method=entry.method,
        model_source=entry.citation,
        task_reason=str(screened(task_note(corpus))),
        split=split_note(corpus, read.holdout),
        read=read,
        settings=fitted | used,
        versions=versions(estimator),
        mention=estimator.mention_rule,
        unsupported_codes=list(estimator.offers().unsupported_codes),
    )
    return Record(entry.name, about, kept_notes(notes))


def non_answer_notes(n_non_answers: int, n_texts: int) -> list[Note]:
    wording = (
        'Took {n:,} of {all:counted text} for non-answers, such as "no comment". They have no '
        "theme and are outside the base of shares, but count in an outcome's mean."
    )
    return [notice("non_answers", wording, n=n_non_answers, all=n_texts)] * bool(n_non_answers)


def versions(estimator: TopicModel | None = None) -> dict[str, str]:
    packages = ["numpy", "scipy", "scikit-learn", "pandas"]
    if estimator is not None:
        packages.append(entry_of(estimator).engine)
    found = {name: metadata.version(name) for name in packages}
    return {"supertopics": __version__, "python": platform.python_version(), **found}
