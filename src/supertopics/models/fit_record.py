"""What a job learns about a model besides its vectorizer and estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any, Self

import numpy as np

from supertopics.core.arrays import Array, weights_of
from supertopics.core.corpus import Corpus
from supertopics.core.options import ReadOptions
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.state import BY_HAND, FLATTENED, Checked, Saved, SavedState, State
from supertopics.core.themes import Themes
from supertopics.evaluation.drift import Errors, Novelty, Tested, oddness_bar
from supertopics.evaluation.stats.clustered import independent_clusters
from supertopics.evaluation.themes.gaps import Wave
from supertopics.models.base import TopicModel
from supertopics.models.label_hierarchy import lineages, saved_parents
from supertopics.models.predictions import Bounds
from supertopics.text.tokens.ngrams import Ngrams, WordSpread

# A word of one text in a thousand is seen fifty times in so many.
_MOST_TEXTS = 50_000


def output_labels(estimator: TopicModel) -> list[Any]:
    """The name of each column of a supervised model's output; [""] for a number."""
    classes = estimator.offers().classes
    return [""] if classes is None else list(classes.tolist())


@dataclass(frozen=True)
class Reference(Saved):
    """What `track` sets a later wave beside: sums over the rows, and nothing of any one of them.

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
        outputs = said.output[corpus.has_text].astype(float, copy=False)
        weights = weights_of(corpus.weights, corpus.has_text)
        predicted = np.atleast_1d(np.average(outputs, axis=0, weights=weights))
        if not (rows := split.held_out).any():
            return cls(spread, predicted, None)
        units = independent_clusters(corpus.take(rows)).codes
        target, labels = corpus.target.take(rows), output_labels(estimator)
        tested = Tested.of(target, labels, said.take(rows), units, weights_of(corpus.weights, rows))
        odd_from = None if said.novelty_scores is None else oddness_bar(said.novelty_scores[rows])
        return cls(spread, predicted, Errors.of(corpus.target.task, tested), odd_from)


def _spread(corpus: Corpus, split: Split) -> WordSpread:
    assert corpus.ngrams is not None
    rows = np.flatnonzero(corpus.has_text)
    if corpus.copies is not None:
        # Clusters are named by hashes, so the first of them in order are a fair sample.
        rows = rows[np.unique(corpus.copies[rows], return_index=True)[1]]
    rows = rows[:_MOST_TEXTS]
    return WordSpread.of(Ngrams(corpus.ngrams.take(rows).by_key), split.held_out[rows])


@dataclass(frozen=True)
class FitRecord(Saved):
    """A model that was put together by hand, or saved in format 1, has `reading` at most.

    Attributes
    ----------
    reading : the options without which the model's columns would mean something else
    themes : the names in it are those of the last edit; `TextModel.topic_names` overrides them
    bounds : the scale that a predicted number must stay on
    parents : each label's ancestors, nearest first
    wave, reference : the fitted corpus's totals by theme, and its words and errors, for `track`
    source, target_columns, task, quotes : of the fit, which `track` follows
    weight_column, better : likewise; the second is the outcome's good end, "high" or "low"
    """

    given_sizes = ("topics",)
    reading: Mapping[str, Any] = field(default_factory=dict, metadata=BY_HAND)
    themes: Annotated[Themes | None, Checked("topics")] = field(default=None, metadata=FLATTENED)
    novelty: Novelty | None = None
    bounds: Bounds | None = None
    parents: Mapping[Any, Sequence[Any]] | None = field(default=None, metadata=BY_HAND)
    wave: Annotated[Wave | None, Checked("topics")] = None
    reference: Reference | None = None
    source: str = ""
    target_columns: Sequence[str] = ()
    task: str | None = None
    quotes: bool = True
    weight_column: str | None = None
    better: str | None = None

    def export_state(self) -> State:
        own = {"reading": dict(self.reading), "lineages": self.parents and lineages(self.parents)}
        return own | super().export_state()

    @classmethod
    def from_state(cls, state: SavedState, *given: int) -> Self:
        parents = saved_parents(state, "lineages") if state.has("lineages") else None
        record = super().from_state(state, *given)
        return replace(record, reading=saved_reading(state), parents=parents)


def saved_reading(state: SavedState) -> dict[str, Any]:
    reading = state.value("reading", dict)
    if unknown := reading.keys() - {option.name for option in fields(ReadOptions)}:
        raise state.damaged("reading", f"has the unknown option {min(unknown)!r}")
    ReadOptions(**reading)
    return reading
