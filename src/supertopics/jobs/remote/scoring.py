"""Scoring all the rows on the workers, where this machine evaluates only a sample."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core import progress
from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.notes import Note, notice
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.state import to_json
from supertopics.evaluation.labels.prevalence import corpus_shares
from supertopics.evaluation.stats.clustered import independent_clusters
from supertopics.evaluation.stats.intervals import Scores
from supertopics.jobs.remote.rows import RemoteTexts, Sample, check_folder_is_shared
from supertopics.jobs.tables import Documents, with_split_and_target
from supertopics.jobs.text_model import TextModel
from supertopics.models.predictions import Coverage, in_the_targets_terms
from supertopics.models.running.cluster import ClusterExecutor, open_cluster
from supertopics.models.running.executor import Job, Monitor
from supertopics.tables.pieces import Piece

# What a sample stands in for: entries of the metrics, then other outputs.
_FROM_THE_SAMPLE = [
    *("baselines", "differences", "controls", "topic_quality", "overview"),
    *("effects.csv", "share in topics.csv", "themes.csv", "mentions.csv", "report.html"),
]


@dataclass(frozen=True)
class WholeCorpus:
    """
    Attributes
    ----------
    corpus : only its short columns. Scoring needs the cluster and the `pieces` of the files again
    measures : those entries of the metrics that are taken on all the rows
    """

    scheduler: Any
    pieces: Sequence[Piece]
    corpus: Corpus
    split: Split
    n_sampled: int
    measures: dict[str, Any]

    def documents(self, model: TextModel) -> Documents:
        """The rows are scored only when they are written or asked for."""
        mentions = np.zeros((len(self.corpus), len(model.topic_names)), dtype=np.uint8)
        return Documents(partial(self._tables, model, mentions), mentions)

    def _tables(self, model: TextModel, mentions: Array) -> Iterator[pd.DataFrame]:
        everything = np.ones(len(self.corpus), dtype=bool)
        with open_cluster(self.scheduler) as executor:
            check_folder_is_shared(executor, self.pieces[0].folder)
            masks = everything, ~everything
            parts = _score(executor, model, self.corpus, self.pieces, *masks, "Scoring rows")
            for part, piece in zip(parts, self.pieces, strict=True):
                rows = np.arange(piece.rows.start, piece.rows.stop)
                table, corpus = part["table"].set_axis(rows), self.corpus.take(rows)
                table["row"], mentions[rows] = rows + 1, part["mentions"]
                if corpus.ids is not None:
                    table.insert(1, "id", corpus.ids)
                yield with_split_and_target(table, corpus, self.split.take(rows))

    def note(self) -> Note:
        wording = (
            "The report, the effects, the baselines, the shares and the mentions come from a "
            "sample of {sampled:,} of the {rows:,} rows."
        )
        sizes = {"sampled": self.n_sampled, "rows": len(self.corpus)}
        if (holdout := self.measures.get("holdout")) is None:
            return notice("sampled", wording, **sizes)
        name, score = next(iter(holdout.values.items()))
        wording += (
            " The baselines train on the sample only, which favours the model. On all "
            "{n:counted held-out row}, the model's {name} is {score:.3f}."
        )
        return notice("sampled", wording, n=holdout.n, name=name, score=score, **sizes)

    def with_its_scores(self, metrics: dict[str, Any]) -> dict[str, Any]:
        """The page keeps the sample's scores, which its baselines and differences belong with."""
        sample = {"rows": self.n_sampled, "used_for": _FROM_THE_SAMPLE}
        own = {name: metrics[name] for name in ("holdout", "topics_alone")}
        return metrics | {"sample": sample | own} | dict(to_json(self.measures))


def score_whole_corpus(
    model: TextModel, corpus: Corpus, split: Split, sample: Sample, scheduler: Any
) -> WholeCorpus | None:
    """None if the sample is the whole corpus."""
    if not isinstance(texts := corpus.texts, RemoteTexts) or len(sample.rows) == len(corpus):
        return None
    measures = _measure(model, corpus, texts, split) if split.held_out.any() else {}
    short_columns = replace(corpus, texts=None, counts=None)
    whole = WholeCorpus(scheduler, texts.pieces, short_columns, split, len(sample.rows), measures)
    progress.say(whole.note())
    return whole


def _measure(model: TextModel, corpus: Corpus, texts: RemoteTexts, split: Split) -> dict[str, Any]:
    assert corpus.target is not None
    has_labels, tested = len(corpus.classes) > 0, split.held_out
    rows = tested | (corpus.has_text & ~corpus.labelled & has_labels)
    task = "Scoring the held-out and unlabelled rows"
    scored = _score(texts.executor, model, corpus, texts.pieces, rows, tested, task)
    parts = [(part["said"], part["alone"]) for part in scored]
    said, alone = (
        in_the_targets_terms(corpus, model.estimator, Predictions.concatenate(batches))
        for batches in zip(*parts, strict=True)
    )
    assert said.output is not None
    outputs = np.zeros((len(corpus), *said.output.shape[1:]))
    outputs[rows] = said.output
    actual, clusters = corpus.target.take(tested), independent_clusters(corpus.take(tested))
    holdout, from_topics = (
        Scores.of(actual.statistics(each), clusters) for each in (said.take(tested[rows]), alone)
    )
    return {
        "holdout": holdout,
        "topics_alone": from_topics if has_labels else None,
        "label_shares": corpus_shares(corpus, split, outputs)[0],
    }


def _score(
    executor: ClusterExecutor,
    model: TextModel,
    corpus: Corpus,
    pieces: Sequence[Piece],
    rows: Array,
    tested: Array,
    task: str,
) -> Iterator[dict[str, Any]]:
    """`_score_piece` of each piece that has some of the `rows`. Both are masks."""
    shared, places = executor.share(_for_one_thread(model)), np.flatnonzero(rows)

    def job(piece: Piece, own: Array) -> Job:
        ends = None if corpus.column_ends is None else corpus.column_ends[piece.rows][own]
        arguments = shared, piece, own, ends, tested[piece.rows][own]
        return Job(f"scoring {piece.name}", _score_piece, arguments)

    return executor.stream([job(p, own) for p in pieces if len(own := p.own(places))], task)


def _score_piece(
    model: TextModel, piece: Piece, rows: Array, ends: Array | None, tested: Array, monitor: Monitor
) -> dict[str, Any]:
    """By the same calls as on one machine. The topics' shares travel only in the table."""
    texts = Corpus(piece.texts(rows), column_ends=ends, text_columns=list(model.text_columns))
    corpus = model.read(texts, Coverage())
    said, alone = model.infer_and_test(corpus, tested)
    both = {"said": said, "alone": alone or said.take(tested)}
    brief = {
        k: Predictions.without_topics(len(p.shares), p.output, p.chosen) for k, p in both.items()
    }
    return brief | {"table": model.table_of(corpus, said), "mentions": said.mentions}


def _for_one_thread(model: TextModel) -> TextModel:
    """A worker's task has one thread, and no use for a client."""
    sent = copy(model)
    sent.estimator = copy(model.estimator).set_params(n_jobs=1, scheduler=None)
    return sent
