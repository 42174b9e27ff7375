"""Scoring all the rows on the workers, where this machine evaluates only a sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.jobs.remote.rows import RemoteTexts, check_folder_is_shared
from supertopics.jobs.sampling import (
    Sampling,
    brief,
    for_one_thread,
    measured_rows,
    measures_of,
    scores_of,
)
from supertopics.jobs.tables import Documents, with_split_and_target
from supertopics.jobs.text_model import TextModel
from supertopics.models.predictions import Coverage, in_the_targets_terms
from supertopics.models.running.cluster import ClusterExecutor, open_cluster
from supertopics.models.running.executor import Job, Monitor
from supertopics.tables.pieces import Piece


@dataclass(frozen=True)
class WholeCorpus:
    """
    Attributes
    ----------
    corpus : only its short columns. Scoring needs the cluster and the `pieces` of the files again
    """

    scheduler: Any
    pieces: Sequence[Piece]
    corpus: Corpus
    split: Split
    sampling: Sampling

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


def score_whole_corpus(
    model: TextModel, corpus: Corpus, split: Split, sample: Array, scheduler: Any
) -> WholeCorpus | None:
    """None if the sample is the whole corpus."""
    if not isinstance(texts := corpus.texts, RemoteTexts) or len(sample) == len(corpus):
        return None
    measures = _measure(model, corpus, texts, split) if split.held_out.any() else {}
    short_columns = replace(corpus, texts=None, counts=None)
    sampling = Sampling(len(sample), len(corpus), measures, is_coded=False)
    return WholeCorpus(scheduler, texts.pieces, short_columns, split, sampling)


def _measure(model: TextModel, corpus: Corpus, texts: RemoteTexts, split: Split) -> dict[str, Any]:
    masks = measured_rows(corpus, split), split.held_out
    task = "Scoring the held-out and unlabelled rows"
    scored = _score(texts.executor, model, corpus, texts.pieces, *masks, task)
    said, parts = zip(*((part["said"], part["alone"]) for part in scored), strict=True)
    alone = in_the_targets_terms(corpus, model.estimator, Predictions.concatenate(parts))
    from_topics = scores_of(corpus, split, alone) if len(corpus.classes) else None
    return measures_of(model, corpus, split, said) | {"topics_alone": from_topics}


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
    shared, places = executor.share(for_one_thread(model)), np.flatnonzero(rows)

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
    both = {"said": brief(said), "alone": brief(alone or said.take(tested))}
    return both | {"table": model.table_of(corpus, said), "mentions": said.mentions}
