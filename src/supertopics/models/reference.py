"""What a model keeps of its corpus and its test, for `track` to set a later wave beside."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.state import Checked, Saved
from supertopics.evaluation.drift import Errors, Tested, oddness_bar
from supertopics.evaluation.stats.intervals import independent_clusters
from supertopics.models.base import TopicModel
from supertopics.text.tokens.ngrams import WordSpread

# A word of one text in a thousand is seen fifty times in so many.
_MOST_TEXTS = 50_000


def output_labels(estimator: TopicModel) -> list[Any]:
    """The name of each column of a supervised model's output; [""] for a number."""
    classes = estimator.offers().classes
    return [""] if classes is None else list(classes.tolist())


@dataclass(frozen=True)
class Reference(Saved):
    """Sums over the rows, and nothing of any one of them.

    Attributes
    ----------
    predicted : (outputs,) the mean prediction; None if unsupervised
    errors : on the held-out rows; None without any
    odd_from : a `novelty_scores` that few held-out rows exceeded
    """

    spread: WordSpread
    predicted: Annotated[Array | None, Checked("outputs")]
    errors: Annotated[Errors | None, Checked("outputs")]
    odd_from: float | None = None

    @classmethod
    def of(
        cls,
        estimator: TopicModel,
        corpus: Corpus,
        split: Split,
        said: Predictions,
    ) -> Self | None:
        """`said` is for all rows, over the model's own labels. None for ready counts."""
        if corpus.ngrams is None:
            return None
        spread = _spread(corpus, split)
        if said.output is None or corpus.target is None:
            return cls(spread, None, None)
        predicted = np.atleast_1d(said.output[corpus.has_text].mean(axis=0, dtype=float))
        if not (rows := split.held_out).any():
            return cls(spread, predicted, None)
        units = independent_clusters(corpus.take(rows)).codes
        tested = Tested.of(
            corpus.target.take(rows), output_labels(estimator), said.take(rows), units
        )
        odd_from = None if said.novelty_scores is None else oddness_bar(said.novelty_scores[rows])
        return cls(spread, predicted, Errors.of(corpus.target.task, tested), odd_from)


def _spread(corpus: Corpus, split: Split) -> WordSpread:
    rows = np.flatnonzero(corpus.has_text)
    if corpus.copies is not None:
        # Clusters are named by hashes, so the first of them in order are a fair sample.
        rows = rows[np.unique(corpus.copies[rows], return_index=True)[1]]
    rows = rows[:_MOST_TEXTS]
    return WordSpread.of(corpus.ngrams.take(rows), split.held_out[rows])
