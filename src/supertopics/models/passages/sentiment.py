"""A passage's sentiment, and whether it has a subject at all, read from its words alone.

Two logistic regressions on its vector are taught by the model-labelled sentences of
sentiments.tsv. They never see an outcome, so a rating can't pass for a sentiment. A vector blurs
a judgement with its subject, so that even spotless toilets lie among the complaints: the English
words and pairs of polarity.tsv therefore have a say of their own.
"""

import csv
import re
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
# What a word of plain praise or complaint adds to that sentiment's log odds.
_POLAR_WEIGHT = 2.0
# The odds that a fragment such as "Clean toilets" is what its question asks for, and its length.
FULL_ODDS, _FRAGMENT_BYTES = 5.0, 24
_TOKEN = re.compile(r"n['’]t|\w+?(?=n['’]t)|\w+|[,;:.!?]")
# These turn the next few words, or make a wish of them.
_TURNS = re.compile(
    r"n[o'’]t|no|never|nothing|none|nor|neither|without|hardly|barely|cannot|(?:is|was|were|do|does|did|ca|wo)nt|less|lacks?"
    r"|lacking|could|should|would|wish|if|needs?|more|too|expected|looks?|looked|feels?"
)
_REACH = 4
# The vectors take whatever is low or cheap for a complaint, which a price is not.
_LOW_PRICE = re.compile(
    r"\b(?:(?:price|fee|cost|fare|charge(?!.{,20}low))s? (?:is|are|was|were) (?:so |very |really )?"
    r"(?:cheap|low)|(?:cheap|low) (?:price|fee|cost|fare)s?)\b"
)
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

    def probabilities(self, vectors: Array, offsets: Array | float = 0.0) -> Array:
        return np.asarray(softmax(vectors @ self.weights + self.biases + offsets, axis=1))


@dataclass(frozen=True)
class Leans(Saved):
    """An answer has the sentiment that its question asks for, unless it plainly has the other.

    Attributes
    ----------
    sentiments : (questions,) `NEUTRAL` for one that asks for neither
    odds : (questions,) that a longer answer has it. People do praise under "How can we improve?"
    """

    sentiments: Annotated[Array, Checked("questions", dtype=np.int64, low=0, high=NEUTRAL)]
    odds: Annotated[Array, Checked("questions", low=1)]

    def applied(self, probabilities: Array, texts: Array, questions: Array) -> Array:
        """To what `Sentiments.read` gave. A passage whose question is -1 is left as it is."""
        rows = np.flatnonzero(np.isin(questions, np.flatnonzero(self.sentiments != NEUTRAL)))
        own, leant = self.sentiments[questions[rows]], probabilities.copy()
        other = PRAISE + COMPLAINT - own
        odds = np.where(are_fragments(texts[rows]), FULL_ODDS, self.odds[questions[rows]])
        against = probabilities[rows, other]
        against /= against + odds * (1 - against)
        leant[rows, own], leant[rows, other], leant[rows, NEUTRAL] = 1 - against, against, 0
        return leant


def are_fragments(texts: Array) -> Array:
    """Which are too short to be sentences, in UTF-8, which evens out the scripts."""
    return np.array([len(text.encode(errors="replace")) <= _FRAGMENT_BYTES for text in texts], bool)


@dataclass(frozen=True)
class Sentiments(Saved):
    """`sentiment` tells praise, complaint and neutral; `kind` subject, verdict and non-answer.

    `leans` is None unless a question asks for praise or for complaints.
    """

    given_sizes = ("dimensions",)
    sentiment: Annotated[Head, Checked("dimensions", 3)]
    kind: Annotated[Head, Checked("dimensions", 3)]
    praising: Sequence[str] = ()
    complaining: Sequence[str] = ()
    leans: Leans | None = None

    def read(self, vectors: Array, texts: Array) -> Array:
        """(passages, 3) the probabilities of praise, complaint and neutral."""
        sides = dict.fromkeys(self.praising, PRAISE) | dict.fromkeys(self.complaining, COMPLAINT)
        said = np.zeros((len(texts), 3))
        for row, text in zip(said, texts, strict=True):
            tokens = _TOKEN.findall(text.lower())
            for place, token in enumerate(tokens):
                side = sides.get("-".join(tokens[place : place + 2]), sides.get(token))
                if side is not None and not _is_turned(tokens[max(place - _REACH, 0) : place]):
                    row[side] = _POLAR_WEIGHT
            if sides and (found := _LOW_PRICE.search(" ".join(tokens))):
                before = found.string[: found.start()].split()[-_REACH:]
                row[PRAISE] = row[PRAISE] if _is_turned(before) else 2 * _POLAR_WEIGHT
        return self.sentiment.probabilities(vectors, said)

    @classmethod
    def of(cls, encode: Encode, key: str | None, language: str) -> Self:
        """The default encoders' come ready taught, by their `key`: see benchmarks/sentiment.py."""
        with files(__package__).joinpath(READY_TAUGHT).open("rb") as file, np.load(file) as ready:
            heads = ready[key] if key in ready else cls.teach(encode).as_array()
        sentiment, kind = (Head(rows[:-1], rows[-1]) for rows in heads)
        praising, complaining = (row["words"].split() for row in read_table("polarity.tsv"))
        return cls(sentiment, kind, *((praising, complaining) if language == "en" else ()))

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


def _is_turned(before: Sequence[str]) -> bool:
    """Then the vector decides alone: "not bad" and "could be cleaner" defy a rule."""
    for token in reversed(before):
        if not token[0].isalnum() or token == "but":
            return False
        if _TURNS.fullmatch(token):  # "Never been so rude" only stresses the word.
            return token != "never" or not {"so", "such"} & set(before)
    return False


def read_table(name: str) -> list[dict[str, str]]:
    """One of the tab-separated files that come with this package."""
    with files(__package__).joinpath(name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
