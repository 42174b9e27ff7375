"""The topics and words behind one prediction, and how they are shown."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import entr, softmax

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.predictions import NO_TOPIC
from supertopics.core.terminal import figure, listed, plain_table, printable
from supertopics.models.base import Contributions, TopicClassifier, TopicModel
from supertopics.models.columns import passages_table
from supertopics.models.fit_record import FitRecord
from supertopics.models.predictions import (
    assign_passages,
    predict_from_topics,
    predict_rows,
    predicted_values,
)

_WORDS_PER_TOPIC = 6
_PARTS_SHOWN, _PASSAGES_SHOWN, _PASSAGE_LENGTH = 6, 12, 70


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
        return _as_text(self)

    def _repr_html_(self) -> str:
        return _as_html(self)


def explain(
    estimator: TopicModel, record: FitRecord, corpus: Corpus, vocabulary: Array, label: Any = None
) -> Explanation:
    """For the one row of `corpus`. `label` is by default the likeliest."""
    assert record.themes is not None
    predictions, probability, column = predict_rows(estimator, corpus), None, None
    if isinstance(estimator, TopicClassifier) and predictions.output is not None:
        probabilities = predictions.output[0]
        column = (
            int(probabilities.argmax()) if label is None else _column_of(label, estimator.classes_)
        )
        label, probability = estimator.classes_.tolist()[column], float(probabilities[column])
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
    if not estimator.link().exclusive:
        return own
    others = np.delete(np.arange(len(estimator.classes_)), column).tolist()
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


class _Table(NamedTuple):
    header: list[str]
    rows: list[tuple[str, ...]]
    numeric: list[int]


def _as_text(explanation: Explanation) -> str:
    blocks = (b if isinstance(b, str) else plain_table(*b) for b in _blocks(explanation))
    return printable("\n\n".join(blocks))


def _as_html(explanation: Explanation) -> str:
    return "".join(
        f"<p>{escape(printable(block))}</p>"
        if isinstance(block, str)
        else pd.DataFrame(block.rows, columns=block.header).map(printable).to_html(index=False)
        for block in _blocks(explanation)
    )


def _blocks(explanation: Explanation) -> Iterator[str | _Table]:
    lines = [f"Prediction: {_value(explanation.prediction)}"]
    if explanation.label is not None:
        chance = f"{explanation.probability:.1%}"
        lines.append(f"Probability of {explanation.label}: {chance}. What adds to its log-odds:")
    direct = explanation.words[explanation.words["direct"] != 0]
    through_topics = bool(explanation.topics["contribution"].any())
    if direct.empty and not through_topics:
        lines.append("The text has no known word, so this is what the model says of any text.")
    elif not through_topics:
        lines.append("This model decides by the words: in validation, its topics added nothing.")
    yield "\n".join(lines)
    if len(explanation.passages) > 1:
        yield _by_passage(explanation)
    yield _by_topic_and_word(explanation, direct, through_topics)
    if explanation.topics_alone is not None:
        yield f"The topics alone would predict: {_value(explanation.topics_alone)}"


def _by_passage(explanation: Explanation) -> _Table:
    passages = explanation.passages
    shown = passages.loc[passages["contribution"].abs().nlargest(_PASSAGES_SHOWN).index]
    rows = [("baseline", "", explanation.score - passages["contribution"].sum())]
    for row in shown.sort_values("start").itertuples():
        text = " ".join(row.text.split())
        text = text if len(text) <= _PASSAGE_LENGTH else text[: _PASSAGE_LENGTH - 1] + "…"
        tone = row.sentiment or row.side
        rows.append(
            (text, f"{row.theme} ({tone})".strip() if tone else row.theme, row.contribution)
        )
    if len(rest := passages.drop(shown.index)):
        rows.append(("other passages", "", rest["contribution"].sum()))
    rows.append(("total", "", explanation.score))
    cells = [(text, theme, figure(adds, "+")) for text, theme, adds in rows]
    return _Table(["passage", "theme", "adds"], list(cells), [2])


def _by_topic_and_word(explanation: Explanation, words: pd.DataFrame, by_topics: bool) -> _Table:
    topics = explanation.topics
    shown = topics.head(_PARTS_SHOWN) if by_topics else topics[topics["share"] >= 0.1]
    rows = [("baseline", "", explanation.baseline, "")]
    rows += [
        (f"topic {row.topic}: {row.name}", f"{row.share:.0%}", row.contribution, row.words)
        for row in shown.itertuples()
    ]
    if len(rest := topics.drop(shown.index)):
        rows.append(("other topics", f"{rest['share'].sum():.0%}", rest["contribution"].sum(), ""))
    for row in words.head(_PARTS_SHOWN).itertuples():
        home = f" (of topic {row.topic})" if row.topic >= 0 else ""
        rows.append(("a word, directly", "", row.direct, f"{row.word}{home}"))
    if len(rest := words.iloc[_PARTS_SHOWN:]):
        rows.append(("other words, directly", "", rest["direct"].sum(), ""))
    rows.append(("total", "", explanation.score, ""))
    cells = [(part, share, figure(adds, "+"), text) for part, share, adds, text in rows]
    return _Table(["part", "share", "adds", "words"], list(cells), [1, 2])


def _value(prediction: Any) -> str:
    if isinstance(prediction, list):
        return " | ".join(map(str, prediction)) or "no label applies"
    return figure(prediction) if isinstance(prediction, float) else str(prediction)
