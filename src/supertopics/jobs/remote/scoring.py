"""Scoring all the rows on the workers, where this machine evaluates only a sample."""

from collections.abc import Generator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts
from supertopics.core.corpus import Corpus
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.terminal import counted
from supertopics.evaluation.assessment import estimate_label_shares, independent_units
from supertopics.evaluation.intervals import scores_with_intervals
from supertopics.jobs.documents import DocumentBatches, with_split_and_target
from supertopics.jobs.remote.sample import Sample
from supertopics.jobs.remote.survey import check_folder_is_shared
from supertopics.models.base import TopicModel
from supertopics.models.predictions import in_the_targets_terms, predict_rows
from supertopics.models.running.cluster import open_cluster
from supertopics.models.running.executor import Job, Monitor
from supertopics.models.text_model import Coverage, TextModel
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

    def tables(self, model: TextModel) -> Generator[pd.DataFrame, None, None]:
        with open_cluster(self.scheduler) as executor:
            check_folder_is_shared(executor, self.pieces[0].folder)
            shared = executor.share(model)
            jobs = [Job(f"scoring {p.name}", _score_piece, (shared, p)) for p in self.pieces]
            for part, piece in zip(executor.stream(jobs, "Scoring rows"), self.pieces, strict=True):
                rows = np.arange(piece.rows.start, piece.rows.stop)
                table, corpus = part["table"], self.corpus.take(rows)
                table["row"] = rows + 1
                if corpus.ids is not None:
                    table.insert(1, "id", corpus.ids)
                yield with_split_and_target(table, corpus, self.split.take(rows))


@dataclass(frozen=True)
class WholeCorpus:
    """`holdout` and `label_shares` are those entries of the metrics, on all the rows."""

    documents: RemoteDocuments
    n_sampled: int
    holdout: dict[str, Any] | None
    label_shares: list[dict[str, Any]] | None

    def note(self) -> str:
        note = (
            "The report, the effects, the baselines and the topics' shares come from a sample of "
            f"{self.n_sampled:,} of the {len(self.documents.corpus):,} rows."
        )
        if self.holdout is None:
            return note
        name, score = next(iter(self.holdout.items()))
        return (
            f"{note} The baselines train on the sample only, which favours the model. On all "
            f"{counted(self.holdout['n'], 'held-out row')}, the model's {name} is {score:.3f}."
        )

    def describe(self, about: dict[str, Any]) -> dict[str, Any]:
        notes = [*about["notes"], self.note()]
        return about | {"notes": notes, "sampled_from": len(self.documents.corpus)}

    def with_its_scores(self, metrics: dict[str, Any]) -> dict[str, Any]:
        """The page keeps the sample's scores, which its baselines and differences belong with."""
        sample = {"rows": self.n_sampled, "used_for": _FROM_THE_SAMPLE}
        return metrics | {
            "sample": sample | {"holdout": metrics["holdout"]},
            "holdout": self.holdout,
            # A model that is fitted on the workers predicts from its topics and nothing else.
            "topics_alone": metrics["topics_alone"] and self.holdout,
        }


def score_whole_corpus(
    estimator: TopicModel, corpus: Corpus, split: Split, sample: Sample, scheduler: Any
) -> WholeCorpus | None:
    """None if the sample is the whole corpus."""
    if len(sample.rows) == len(corpus):
        return None
    holdout, label_shares = None, None
    if corpus.target is not None and split.held_out.any():
        rows = split.held_out | (corpus.has_text & ~corpus.labelled & bool(len(corpus.classes)))
        said = in_the_targets_terms(corpus, estimator, _predict_rows(estimator, corpus, rows))
        tally = corpus.target.take(split.held_out).tally(said.take(split.held_out[rows]))
        holdout = scores_with_intervals(tally, independent_units(corpus.take(split.held_out)))
        assert said.output is not None
        outputs = np.zeros((len(corpus), *said.output.shape[1:]))
        outputs[rows] = said.output
        label_shares, _ = estimate_label_shares(corpus, split, outputs)
    short_columns = replace(corpus, texts=None, counts=None)
    documents = RemoteDocuments(scheduler, corpus.texts.pieces, short_columns, split)
    whole = WholeCorpus(documents, len(sample.rows), holdout, label_shares)
    progress.say(whole.note())
    return whole


def _predict_rows(estimator: TopicModel, corpus: Corpus, rows: Array) -> Predictions:
    executor, places = corpus.counts.executor, np.flatnonzero(rows)
    shared = executor.share(_for_one_thread(estimator))
    jobs = [
        Job("scoring", _predict, (shared, corpus.counts[own + piece.rows.start]))
        for piece in corpus.texts.pieces
        if len(own := piece.own(places))
    ]
    parts = executor.stream(jobs, "Scoring the held-out and unlabelled rows")
    return Predictions.concatenate([part["predictions"] for part in parts])


def _for_one_thread(estimator: TopicModel) -> TopicModel:
    """A worker's task has one thread, and no use for a client."""
    return copy(estimator).set_params(n_jobs=1, scheduler=None)  # type: ignore[no-any-return]


def _predict(estimator: TopicModel, counts: Counts, monitor: Monitor) -> dict[str, Any]:
    said = predict_rows(estimator, Corpus(None, counts=counts))
    return {"predictions": Predictions.without_topics(counts.shape[0], said.output, said.chosen)}


def _score_piece(model: TextModel, piece: Piece, monitor: Monitor) -> dict[str, Any]:
    corpus = model.read(Corpus(piece.texts()), Coverage())
    return {"table": model.table_of(corpus, predict_rows(_for_one_thread(model.estimator), corpus))}
