"""The bounded sample of rows, with their texts, that the client holds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.splits import Split
from supertopics.jobs.cluster.pieces import Piece
from supertopics.jobs.cluster.survey import Survey
from supertopics.jobs.dataset import Dataset
from supertopics.jobs.fitting import sample_rows
from supertopics.models.running.executor import Job, Monitor
from supertopics.models.running.workers import Workers

# The fewest and the most rows drawn evenly. In between, the texts' length decides.
SAMPLE_ROWS = (2_000, 50_000)
_SAMPLE_CHARACTERS = 50e6


@dataclass(frozen=True)
class Excerpt:
    """`rows` are sorted places in the whole table; `dataset` and `split` have only those."""

    rows: Array
    dataset: Dataset
    split: Split


def draw_excerpt(survey: Survey, split: Split, seed: int, workers: Workers) -> Excerpt:
    """All the rows, if they are few."""
    whole, rows = survey.dataset, _choose_rows(survey, split, seed)
    jobs = [
        Job(f"reading {piece.name}", _read_texts, (piece, own))
        for piece in survey.pieces
        if len(own := piece.own(rows))
    ]
    texts = [text for part in workers.stream(jobs, "Reading a sample") for text in part["texts"]]
    corpus = whole.corpus
    corpus = replace(
        corpus,
        texts=texts,
        target=corpus.target and replace(corpus.target, values=corpus.target.values[rows]),
        ids=None if corpus.ids is None else [corpus.ids[row] for row in rows],
        groups=None if corpus.groups is None else corpus.groups[rows],
        times=None if corpus.times is None else corpus.times[rows],
        controls=None
        if corpus.controls is None
        else corpus.controls.iloc[rows].reset_index(drop=True),
    )
    masks = (whole.has_text[rows], whole.labelled[rows], whole.text_ids[rows])
    dataset = Dataset(corpus, whole.labels and whole.labels.take(rows), *masks)
    return Excerpt(rows, dataset, Split(split.trains[rows], split.held_out[rows]))


def _choose_rows(survey: Survey, split: Split, seed: int) -> Array:
    dataset, n_rows = survey.dataset, len(split.trains)
    limit = int(np.clip(_SAMPLE_CHARACTERS * n_rows / survey.n_characters, *SAMPLE_ROWS))
    if n_rows <= limit:
        return np.arange(n_rows)
    rows = np.random.default_rng(seed).choice(n_rows, limit, replace=False)
    # Where labels are scarce or one is rare, an even sample has too few to test anything on.
    for part in (split.held_out, split.trains & dataset.labelled):
        lacking = max(limit // 5 - int(part[rows].sum()), 0)
        others = np.setdiff1d(np.flatnonzero(part), rows, assume_unique=True)
        rows = np.union1d(rows, sample_rows(dataset, others, lacking, seed))
    return np.asarray(rows)


def _read_texts(piece: Piece, rows: Array, monitor: Monitor) -> dict[str, Any]:
    return {"texts": piece.texts(rows)}
