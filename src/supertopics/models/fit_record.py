"""What a job learns about a model besides its vectorizer and estimator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Self

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.options import ReadOptions
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.state import Checked, Saved, SavedState, State
from supertopics.core.themes import Themes
from supertopics.evaluation.drift import Errors, Novelty, Tested, oddness_bar
from supertopics.evaluation.stats.clustered import independent_clusters
from supertopics.evaluation.themes.gaps import Wave
from supertopics.models.base import TopicModel
from supertopics.models.label_hierarchy import lineages, saved_parents
from supertopics.models.predictions import Bounds
from supertopics.text.tokens.ngrams import WordSpread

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
    assert corpus.ngrams is not None
    rows = np.flatnonzero(corpus.has_text)
    if corpus.copies is not None:
        # Clusters are named by hashes, so the first of them in order are a fair sample.
        rows = rows[np.unique(corpus.copies[rows], return_index=True)[1]]
    rows = rows[:_MOST_TEXTS]
    return WordSpread.of(corpus.ngrams.take(rows), split.held_out[rows])


@dataclass(frozen=True)
class FitRecord:
    """A model that was put together by hand, or saved in format 1, has `reading` at most.

    Attributes
    ----------
    reading : the options without which the model's columns would mean something else
    themes : the names in it are those of the last edit; `TextModel.topic_names` overrides them
    bounds : the scale that a predicted number must stay on
    parents : each label's ancestors, nearest first
    wave, reference : the fitted corpus's totals by theme, and its words and errors, for `track`
    source, target_columns, task, quotes : of the fit, which `track` follows
    """

    reading: Mapping[str, Any] = field(default_factory=dict)
    themes: Themes | None = None
    novelty: Novelty | None = None
    bounds: Bounds | None = None
    parents: Mapping[Any, Sequence[Any]] | None = None
    wave: Wave | None = None
    reference: Reference | None = None
    source: str = ""
    target_columns: Sequence[str] = ()
    task: str | None = None
    quotes: bool = True

    def export_state(self) -> State:
        parts = {name: getattr(self, name) for name in ("novelty", "bounds", "wave", "reference")}
        return {
            "reading": dict(self.reading),
            **({} if self.themes is None else self.themes.export_state()),
            "lineages": self.parents and lineages(self.parents),
            **{name: None if part is None else part.export_state() for name, part in parts.items()},
            "source": self.source,
            "target_columns": list(self.target_columns),
            "task": self.task,
            "quotes": self.quotes,
        }

    @classmethod
    def from_state(cls, state: SavedState, n_topics: int) -> "FitRecord":
        def part(name: str, read: Callable[..., Any], *details: Any) -> Any:
            return read(state.section(name), *details) if state.has(name) else None

        return cls(
            saved_reading(state),
            Themes.from_state(state, n_topics),
            part("novelty", Novelty.from_state),
            part("bounds", Bounds.from_state),
            saved_parents(state, "lineages") if state.has("lineages") else None,
            part("wave", Wave.from_state, n_topics),
            part("reference", Reference.from_state),
            state.value("source", str),
            state.strings("target_columns"),
            state.value("task", str) if state.has("task") else None,
            state.value("quotes", bool),
        )


def saved_reading(state: SavedState) -> dict[str, Any]:
    reading = state.value("reading", dict)
    if unknown := reading.keys() - {option.name for option in fields(ReadOptions)}:
        raise state.damaged("reading", f"has the unknown option {min(unknown)!r}")
    ReadOptions(**reading)
    return reading
