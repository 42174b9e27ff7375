"""Scoring all the rows on the workers, where this machine evaluates only a sample."""

from collections.abc import Generator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core import progress
from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.terminal import counted
from supertopics.evaluation.assessment import estimate_label_shares
from supertopics.evaluation.stats.intervals import independent_clusters, scores_with_intervals
from supertopics.jobs.documents import DocumentBatches, with_split_and_target
from supertopics.jobs.remote.sample import Sample
from supertopics.jobs.remote.survey import check_folder_is_shared
from supertopics.jobs.remote.texts import RemoteTexts
from supertopics.models.coverage import Coverage
from supertopics.models.predictions import in_the_targets_terms
from supertopics.models.running.cluster import open_cluster
from supertopics.models.running.executor import Job, Monitor
from supertopics.models.text_model import TextModel
from supertopics.tables.pieces import Piece

# What a sample stands in for: entries of the metrics, then other outputs.
_FROM_THE_SAMPLE = [
    *("baselines", "differences", "controls", "topic_quality"),
    *("effects.csv", "share in topics.csv", "report.html"),
]


@dataclass(frozen=True)
class RemoteDocuments(DocumentBatches):
    """`corpus` has only the short columns. Scoring needs the cluster and the files again."""

    scheduler: Any
    pieces: Sequence[Piece]
    corpus: Corpus
    split: Split
    _mentions: dict[int, Array] = field(default_factory=dict)

    def mentions(self) -> Array:
        return np.concatenate([self._mentions[piece.rows.start] for piece in self.pieces])

    def tables(self, model: TextModel) -> Generator[pd.DataFrame, None, None]:
        with open_cluster(self.scheduler) as executor:
            check_folder_is_shared(executor, self.pieces[0].folder)
            shared = executor.share(_for_one_thread(model))
            jobs = [Job(f"scoring {p.name}", _score_piece, (shared, p)) for p in self.pieces]
            for part, piece in zip(executor.stream(jobs, "Scoring rows"), self.pieces, strict=True):
                rows = np.arange(piece.rows.start, piece.rows.stop)
                table, corpus = part["table"], self.corpus.take(rows)
                table["row"], self._mentions[piece.rows.start] = rows + 1, part["mentions"]
                if corpus.ids is not None:
                    table.insert(1, "id", corpus.ids)
                yield with_split_and_target(table, corpus, self.split.take(rows))


@dataclass(frozen=True)
class WholeCorpus:
    """`measures` are those entries of the metrics that are taken on all the rows."""

    documents: RemoteDocuments
    n_sampled: int
    measures: dict[str, Any]

    def note(self) -> str:
        note = (
            "The report, the effects, the baselines and the topics' shares come from a sample of "
            f"{self.n_sampled:,} of the {len(self.documents.corpus):,} rows."
        )
        if (holdout := self.measures.get("holdout")) is None:
            return note
        name, score = next(iter(holdout.items()))
        return (
            f"{note} The baselines train on the sample only, which favours the model. On all "
            f"{counted(holdout['n'], 'held-out row')}, the model's {name} is {score:.3f}."
        )

    def describe(self, about: dict[str, Any]) -> dict[str, Any]:
        notes = [*about["notes"], self.note()]
        return about | {"notes": notes, "sampled_from": len(self.documents.corpus)}

    def with_its_scores(self, metrics: dict[str, Any]) -> dict[str, Any]:
        """The page keeps the sample's scores, which its baselines and differences belong with."""
        sample = {"rows": self.n_sampled, "used_for": _FROM_THE_SAMPLE}
        own = {name: metrics[name] for name in ("holdout", "topics_alone")}
        return metrics | {"sample": sample | own} | self.measures


def score_whole_corpus(
    model: TextModel, corpus: Corpus, split: Split, sample: Sample, scheduler: Any
) -> WholeCorpus | None:
    """None if the sample is the whole corpus."""
    if len(sample.rows) == len(corpus):
        return None
    measures = _measure(model, corpus, split) if split.held_out.any() else {}
    short_columns = replace(corpus, texts=None, counts=None)
    documents = RemoteDocuments(scheduler, corpus.texts.pieces, short_columns, split)
    whole = WholeCorpus(documents, len(sample.rows), measures)
    progress.say(whole.note())
    return whole


def _measure(model: TextModel, corpus: Corpus, split: Split) -> dict[str, Any]:
    assert corpus.target is not None
    has_labels = len(corpus.classes) > 0
    rows = split.held_out | (corpus.has_text & ~corpus.labelled & has_labels)
    actual, tested = corpus.target.take(split.held_out), split.held_out[rows]
    units = independent_clusters(corpus.take(split.held_out))
    said, alone = (
        in_the_targets_terms(corpus, model.estimator, predictions)
        for predictions in _predict_rows(model, corpus.texts, np.flatnonzero(rows))
    )
    assert said.output is not None
    outputs = np.zeros((len(corpus), *said.output.shape[1:]))
    outputs[rows] = said.output
    holdout, from_topics = (
        scores_with_intervals(actual.tally(each.take(tested)), units) for each in (said, alone)
    )
    return {
        "holdout": holdout,
        "topics_alone": from_topics if has_labels else None,
        "label_shares": estimate_label_shares(corpus, split, outputs)[0],
    }


def _predict_rows(model: TextModel, texts: RemoteTexts, rows: Array) -> list[Predictions]:
    """By the whole model, and from its topics alone."""
    shared = texts.executor.share(_for_one_thread(model))
    jobs = [
        Job(f"scoring {piece.name}", _predict, (shared, piece, own))
        for piece in texts.pieces
        if len(own := piece.own(rows))
    ]
    parts = list(texts.executor.stream(jobs, "Scoring the held-out and unlabelled rows"))
    return [Predictions.concatenate([part[name] for part in parts]) for name in ("said", "alone")]


def _for_one_thread(model: TextModel) -> TextModel:
    """A worker's task has one thread, and no use for a client."""
    sent = copy(model)
    sent.estimator = copy(model.estimator).set_params(n_jobs=1, scheduler=None)
    return sent


def _predict(model: TextModel, piece: Piece, rows: Array, monitor: Monitor) -> dict[str, Any]:
    corpus = model.read(Corpus(piece.texts(rows)), Coverage())
    said = model.infer(corpus)
    both = {"said": said, "alone": model.infer_from_topics(corpus) or said}
    return {
        name: Predictions.without_topics(len(rows), p.output, p.chosen) for name, p in both.items()
    }


def _score_piece(model: TextModel, piece: Piece, monitor: Monitor) -> dict[str, Any]:
    corpus = model.read(Corpus(piece.texts()), Coverage())
    said = model.infer(corpus)
    return {"table": model.table_of(corpus, said), "mentions": said.mentions}
