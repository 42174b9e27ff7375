"""What any estimator says about some rows, kept on its scale, and how well it knows their words."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from supertopics.core.arrays import Array, Counts, runs
from supertopics.core.corpus import Corpus
from supertopics.core.errors import warn
from supertopics.core.notes import Note, caution, notice
from supertopics.core.predictions import AssignedPassages, Predictions
from supertopics.core.state import Checked, Saved
from supertopics.models.base import TopicClassifier, TopicModel


@dataclass(frozen=True)
class Bounds(Saved):
    """An open end is infinite."""

    low: Annotated[float, Checked(optional=True)] = -np.inf
    high: Annotated[float, Checked(optional=True)] = np.inf

    def keep(self, said: Predictions) -> Predictions:
        if said.output is None:
            return said
        return replace(said, output=said.output.clip(self.low, self.high))

    def shrinkage(self, scores: Array, baselines: Array) -> Array:
        """The factor on all that a text adds to its baseline which brings its score in bounds."""
        added = scores - baselines
        kept = np.clip(scores, self.low, self.high) - baselines
        return np.asarray(np.divide(kept, added, out=np.ones_like(added), where=added != 0))

    def keep_passages(self, passages: AssignedPassages, scores: Array) -> AssignedPassages:
        """`scores` are the rows' predictions before they are kept in bounds."""
        added = np.bincount(passages.row, passages.contribution, len(scores))
        factors = self.shrinkage(scores, scores - added)
        return replace(passages, contribution=passages.contribution * factors[passages.row])


# Checking counts copies them, so a large corpus is scored a part at a time.
_ROWS_AT_ONCE = 50_000


def predict_rows(estimator: TopicModel, corpus: Corpus) -> Predictions:
    if len(corpus) <= _ROWS_AT_ONCE:
        return estimator.infer(corpus)
    batches = runs(len(corpus), _ROWS_AT_ONCE)
    return Predictions.concatenate([estimator.infer(corpus.take(rows)) for rows in batches])


def in_the_targets_terms(corpus: Corpus, estimator: TopicModel, said: Predictions) -> Predictions:
    """With a column for each of the corpus's labels, of which training may have had only some."""
    if corpus.target is None or not isinstance(estimator, TopicClassifier):
        return said
    return corpus.target.aligned(said, estimator.classes_)


def predict_from_topics(estimator: TopicModel, corpus: Corpus) -> Predictions | None:
    """What the topics alone say, or None where that is what `predict_rows` gives."""
    return estimator.infer_from_topics(corpus) if len(corpus) else None


def predicted_values(estimator: TopicModel, predictions: Predictions) -> Array | None:
    """Numbers, labels or lists of labels."""
    if not isinstance(estimator, TopicClassifier) or predictions.chosen is None:
        return predictions.output
    return estimator.link().values(predictions.chosen, estimator.classes_)


def assign_passages(
    estimator: TopicModel, bounds: Bounds | None, corpus: Corpus, output: int | None = None
) -> AssignedPassages:
    """With contributions that add up to what is predicted within `bounds`."""
    passages = estimator.assign_passages(corpus, output) if len(corpus) else None
    if passages is None:
        return AssignedPassages.none()
    scores = None if bounds is None else predict_rows(estimator, corpus).output
    return passages if bounds is None or scores is None else bounds.keep_passages(passages, scores)


@dataclass
class Coverage:
    """A running count, over one batch or many. Blank texts are left out."""

    known_words: int = 0
    unknown_words: int = 0
    texts: int = 0
    texts_without_known_words: int = 0

    def add(self, counts: Counts, unknown: Array, has_text: Array) -> None:
        known = np.asarray(counts.sum(axis=1)).ravel()
        self.known_words += int(known.sum())
        self.unknown_words += int(unknown.sum())
        self.texts += int(has_text.sum())
        self.texts_without_known_words += int(((known == 0) & has_text).sum())

    def notes(self) -> list[Note]:
        return no_known_word_notes(self.texts_without_known_words, self.texts)

    def warn_if_poor(self) -> None:
        blank = self.texts_without_known_words
        if self.unknown_words and (self.unknown_words > self.known_words or blank > self.texts / 4):
            share = self.unknown_words / (self.known_words + self.unknown_words)
            wording = (
                "{share:.0%} of the words in these texts are unknown to the model"
                + ", and {blank:,} of {n:,} have no known word" * bool(blank)
                + ". They may be in another language or on another subject, so don't trust the "
                "predictions."
            )
            warn(caution("unknown_words", wording, share=share, blank=blank, n=self.texts))


def no_known_word_notes(n_without: int, n_texts: int) -> list[Note]:
    has, them = ("has", "it") if n_without == 1 else ("have", "them")
    wording = (
        f"{{n:,}} of {{all:counted text}} {has} no known word (n_words is 0), so word counts say "
        f"nothing about {them}."
    )
    return [notice("no_known_word", wording, n=n_without, all=n_texts)] if n_without else []
