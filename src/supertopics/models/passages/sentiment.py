"""A passage's sentiment, and whether it has a subject at all, read from its words alone.

Two logistic regressions on its vector are taught by the model-labelled sentences of
sentiments.tsv. They never see an outcome, so a rating can't pass for a sentiment.
"""

import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Annotated, Self

import numpy as np
import sklearn
from scipy.special import softmax

from supertopics.core.arrays import Array
from supertopics.core.predictions import SENTIMENTS
from supertopics.core.state import Checked, Saved

Encode = Callable[[Sequence[str]], Array]
# The columns of the sentiments' probabilities, which are `SENTIMENTS[1:]`, and of the kinds'.
PRAISE, COMPLAINT, NEUTRAL = range(3)
SUBJECT, VERDICT, NON_ANSWER = range(3)
_KINDS = ("subject", "verdict", "non-answer")
# Sentiment carries over to other domains best under a strong penalty.
_SENTIMENT_C, _KIND_C = 0.3, 5.0
READY_TAUGHT = "sentiments.npz"


@dataclass(frozen=True)
class Head(Saved):
    """A softmax over linear scores of a vector."""

    given_sizes = ("dimensions", "classes")
    weights: Annotated[Array, Checked("dimensions", "classes")]
    biases: Annotated[Array, Checked("classes")]

    @classmethod
    def fit(cls, vectors: Array, classes: Array, c: float) -> Self:
        """Standardising lets one penalty suit every encoder."""
        vectors = vectors.astype(np.float64)
        centre, spread = vectors.mean(axis=0), np.sqrt(vectors.var(axis=0).sum()) or 1.0
        model = sklearn.linear_model.LogisticRegression(C=c, max_iter=1000)
        weights = model.fit((vectors - centre) / spread, classes).coef_.T / spread
        return cls(weights, model.intercept_ - centre @ weights)

    def probabilities(self, vectors: Array) -> Array:
        return np.asarray(softmax(vectors @ self.weights + self.biases, axis=1))


@dataclass(frozen=True)
class Sentiments(Saved):
    """`sentiment` tells praise, complaint and neutral; `kind` subject, verdict and non-answer."""

    given_sizes = ("dimensions",)
    sentiment: Annotated[Head, Checked("dimensions", 3)]
    kind: Annotated[Head, Checked("dimensions", 3)]

    @classmethod
    def of(cls, encode: Encode, key: str | None) -> Self:
        """The default encoders' come ready taught, by their `key`: see benchmarks/sentiment.py."""
        with files(__package__).joinpath(READY_TAUGHT).open("rb") as file, np.load(file) as ready:
            if key in ready:
                return cls(*(Head(rows[:-1], rows[-1]) for rows in ready[key]))
        return cls.teach(encode)

    def as_array(self) -> Array:
        """(2, dimensions + 1, 3)"""
        return np.array([np.vstack([h.weights, h.biases]) for h in (self.sentiment, self.kind)])

    @classmethod
    def teach(cls, encode: Encode) -> Self:
        examples = read_table("sentiments.tsv")
        vectors = encode([example["text"] for example in examples])
        sentiments = np.array([SENTIMENTS.index(example["sentiment"]) for example in examples])
        kinds = np.array([_KINDS.index(example["kind"]) for example in examples])
        # "None" and "No comment" would teach that negation is neutral.
        answers = kinds != NON_ANSWER
        return cls(
            Head.fit(vectors[answers], sentiments[answers], _SENTIMENT_C),
            Head.fit(vectors, kinds, _KIND_C),
        )


def read_table(name: str) -> list[dict[str, str]]:
    """One of the tab-separated files that come with this package."""
    with files(__package__).joinpath(name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
