"""The topics and words behind one prediction."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr, softmax

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.passages import NO_TOPIC
from supertopics.core.terminal import listed
from supertopics.models.base import Contributions, TopicClassifier, TopicModel
from supertopics.models.columns import passages_table
from supertopics.models.explanation_text import as_html, as_text
from supertopics.models.fit_record import FitRecord
from supertopics.models.predictions import (
    assign_passages,
    predict_from_topics,
    predict_rows,
    predicted_values,
)

_WORDS_PER_TOPIC = 6


@dataclass(frozen=True)
class Explanation:
    """score = baseline + topics["contribution"].sum() + words["direct"].sum()

    Attributes
    ----------
    prediction : the number, label or list of labels
    label, probability : the label that is explained and its probability; None for a number
    score : the predicted number, or the label's logit, ln(p / (1 - p))
    baseline : the part of the score that comes from neither a topic nor a word
    topics : `topic`, `name`, `share`, `contribution`, and the text's `words` in that topic
    words : `word`, `count`, its `topic`, and `direct`, what it adds without passing through topics
    topics_alone : what the topics would predict without that direct part; None if there is none
    passages : the text's rows of `predict_passages`, with their contributions to this score
    """

    prediction: Any
    label: Any
    probability: float | None
    score: float
    baseline: float
    topics: pd.DataFrame
    words: pd.DataFrame
    topics_alone: Any
    passages: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)


def explain(
    estimator: TopicModel, record: FitRecord, corpus: Corpus, vocabulary: Array, label: Any = None
) -> Explanation:
    """For the one row of `corpus`. `label` is by default the likeliest."""
    assert record.themes is not None
    predictions, probability, column = predict_rows(estimator, corpus), None, None
    if isinstance(estimator, TopicClassifier) and predictions.output is not None:
        chances = predictions.output[0]
        column = int(chances.argmax()) if label is None else _column_of(label, estimator.classes_)
        label, probability = estimator.classes_.tolist()[column], float(chances[column])
        parts = _log_odds(estimator, corpus, column)
    elif label is None:
        parts = estimator.contributions(corpus, 0)
    else:
        raise InputError(f"This model has no labels, so it can't explain the label {label!r}.")
    alone = predict_from_topics(estimator, corpus)
    if (bounds := record.bounds) is not None:
        factor = bounds.shrinkage(np.array(_score(parts)), np.array(parts.baseline))
        parts = replace(parts, topics=parts.topics * factor, direct=parts.direct * factor)
        predictions, alone = bounds.keep(predictions), alone and bounds.keep(alone)
    counts, others = corpus.counts.toarray()[0, parts.words].round(), parts.other_terms
    words = pd.DataFrame(
        {
            "word": [*vocabulary[parts.words], *others],
            "count": np.array([*counts, *others.values()], dtype=int),
            "topic": np.append(parts.word_topics.argmax(axis=1), np.full(len(others), NO_TOPIC)),
            "direct": parts.direct,
        }
    )
    topics = pd.DataFrame(
        {
            "topic": np.arange(len(record.themes)),
            "name": record.themes.names,
            "share": predictions.shares[0],
            "contribution": parts.topics,
            "words": [_words_in(tokens, words) for tokens in parts.word_topics.T],
        }
    )
    return Explanation(
        prediction=_first(predicted_values(estimator, predictions)),
        label=label,
        probability=probability,
        score=_score(parts),
        baseline=float(parts.baseline),
        topics=_largest_first(topics, ["contribution", "share"]),
        words=_largest_first(words, ["direct", "count"]),
        topics_alone=None if alone is None else _first(predicted_values(estimator, alone)),
        passages=passages_table(
            record.themes, corpus, assign_passages(estimator, bounds, corpus, column)
        ).drop(columns="row"),
    )


def _log_odds(estimator: TopicClassifier, corpus: Corpus, column: int) -> Contributions:
    """Under a softmax, ln(p / (1 - p)) is a label's logit less the log-sum-exp of its rivals'.

    That is their mean under their own softmax, which splits as each of them does, plus its entropy.
    """
    own = estimator.contributions(corpus, column)
    if estimator.is_multilabel():
        return own
    others = [other for other in range(len(estimator.classes_)) if other != column]
    rivals = [estimator.contributions(corpus, other) for other in others]
    weights = softmax([_score(rival) for rival in rivals])
    return replace(
        own,
        baseline=own.baseline
        - weights @ [rival.baseline for rival in rivals]
        - entr(weights).sum(),
        topics=own.topics - weights @ np.array([rival.topics for rival in rivals]),
        direct=own.direct - weights @ np.array([rival.direct for rival in rivals]),
    )


def _score(parts: Contributions) -> float:
    return float(parts.baseline + parts.topics.sum() + parts.direct.sum())


def _column_of(label: Any, classes: Array) -> int:
    spellings = [str(known) for known in classes.tolist()]
    for fold in (str, lambda text: text.strip().casefold()):
        if fold(str(label)) in (folded := [fold(spelling) for spelling in spellings]):
            return folded.index(fold(str(label)))
    raise InputError(f"The model has no label {label!r}. Its labels are {listed(spellings, 20)}.")


def _words_in(tokens: Array, words: pd.DataFrame) -> str:
    """Those of which the topic holds at least a fifth."""
    held = tokens >= 0.2 * np.maximum(words["count"].to_numpy()[: len(tokens)], 1)
    best = [row for row in np.argsort(-tokens, kind="stable") if held[row]]
    return " ".join(words["word"].iloc[best[:_WORDS_PER_TOPIC]])


def _largest_first(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return table.sort_values(columns, key=np.abs, ascending=False, kind="stable", ignore_index=True)


def _first(values: Array | None) -> Any:
    return None if values is None else values.tolist()[0]
