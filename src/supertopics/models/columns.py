"""Predictions as the tables that users get: a row per text, per passage or per mention."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.labels import Hierarchy
from supertopics.core.predictions import NO_TOPIC, AssignedPassages, Predictions
from supertopics.core.themes import Themes
from supertopics.evaluation.themes.drivers import merge_topics
from supertopics.models.base import TopicClassifier, TopicModel
from supertopics.models.fit_record import FitRecord
from supertopics.models.predictions import predicted_values
from supertopics.text.cleaning.personal import mask_personal

THEMES, NOVELTY = "themes", "novelty"


def documents_table(
    estimator: TopicModel, record: FitRecord, corpus: Corpus, said: Predictions
) -> pd.DataFrame:
    """The columns of documents.csv, less `split` and `target`."""
    leading = identifying_columns(corpus, np.arange(len(corpus)))
    values = predicted_values(estimator, said)
    assert record.themes is not None
    if values is None and record.task is None:
        values = codebook_themes(record.themes, said.shares, said.answers(corpus.has_text))
    leading["prediction"] = np.full(len(corpus), None) if values is None else values
    if isinstance(estimator, TopicClassifier):
        leading |= _label_columns(estimator, said)
    leading["n_words"] = corpus.n_words.round().astype(int)
    leading["top_topic"] = said.shares.argmax(axis=1)
    topics = pd.DataFrame(said.shares, columns=estimator.get_feature_names_out(), copy=False)

    trailing = theme_columns(record.themes, said.shares, said.mentions)
    trailing[NOVELTY] = np.full(len(corpus), np.nan)
    if record.novelty is not None and said.novelty_scores is not None:
        trailing[NOVELTY] = np.where(
            corpus.has_text, record.novelty.rank(said.novelty_scores), np.nan
        )
    if record.parents is not None and isinstance(estimator, TopicClassifier):
        assert said.output is not None and said.chosen is not None
        level = Hierarchy(estimator.classes_, record.parents).levels[0]
        parents = estimator.link().parents(level, said.output, said.chosen)
        trailing["parent_prediction"], trailing["parent_confidence"] = parents
    table = pd.concat([pd.DataFrame(leading), topics, pd.DataFrame(trailing)], axis=1)
    return table if corpus.index is None else table.set_axis(corpus.index)


def theme_columns(themes: Themes, shares: Array, mentions: Array | None) -> dict[str, Any]:
    """The themes that each text mentions, the largest first, and the shares of the user's own."""
    groups = themes.groups(by_side=False)
    weights = shares @ themes.membership(groups)
    names = np.array([group.theme for group in groups], dtype=object)
    mentioned = (
        np.zeros(weights.shape, bool) if mentions is None else merge_topics(groups, mentions)
    )
    rows, columns = np.nonzero(mentioned)
    order = np.lexsort((-weights[rows, columns], rows))
    listed, ends = names[columns[order]].tolist(), np.cumsum(mentioned.sum(axis=1)).tolist()
    joined = ["|".join(listed[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
    shares_of_own = {name: weights[:, place] for name, place in _share_columns(themes).items()}
    return {THEMES: pd.array(joined, dtype=str), **shares_of_own}


def codebook_themes(themes: Themes, shares: Array, answered: Array) -> Array:
    """For each text the codebook's theme with the largest share; None if it has none."""
    groups = themes.groups(by_side=False)
    coded = [g for g in groups if any(themes.topics[topic].in_codebook for topic in g.topics)]
    weights = np.column_stack([np.zeros(len(shares)), shares @ themes.membership(coded)])
    names = np.array([None, *(group.theme for group in coded)], dtype=object)
    return np.asarray(names[weights.argmax(axis=1) * answered])


def _share_columns(themes: Themes) -> dict[str, int]:
    """The column for each theme that the user named, and that theme's place among all."""
    return {
        f"theme_{group.theme}": place
        for place, group in enumerate(themes.groups(by_side=False))
        if any(themes.topics[topic].themed_by_user for topic in group.topics)
    }


def passages_table(themes: Themes, corpus: Corpus, passages: AssignedPassages) -> pd.DataFrame:
    """The columns of `predict --passages`. A passage without a topic has those cells blank."""
    # The last entry is for NO_TOPIC.
    subjects = np.array([*("" if t.dropped else t.subject for t in themes), ""], dtype=object)
    sides = np.array([*("" if t.dropped else t.side for t in themes), ""], dtype=object)
    # A sentiment too rare for a topic of its own doesn't have the side of the topic that it is in.
    own = np.array([*(t.sentiment for t in themes), ""], dtype=object)[passages.topic]
    sentiments = passages.sentiment_names()
    topics = pd.Series(passages.topic, dtype="Int64").mask(passages.topic == NO_TOPIC)
    columns = {
        "start": passages.start,
        "end": passages.end,
        "text": _quoted(corpus, passages.row, passages.start, passages.end),
        "topic": topics,
        "theme": subjects[passages.topic],
        "side": np.where((own == "") | (own == sentiments), sides[passages.topic], ""),
        "probability": passages.probability,
        "contribution": passages.contribution,
        "sentiment": sentiments,
    }
    table = pd.DataFrame(identifying_columns(corpus, passages.row) | columns)
    return table if corpus.index is None else table.set_axis(corpus.index[passages.row])


def mentions_table(
    themes: Themes, corpus: Corpus, passages: AssignedPassages, checked: Sequence[int] | Array = ()
) -> pd.DataFrame:
    """The columns of mentions.csv: a row for each passage and theme, at its highest confidence."""
    places, topics, confidences = passages.entries()
    subjects = np.array([None if t.dropped else t.subject for t in themes], dtype=object)
    found = pd.DataFrame({"place": places, "theme": subjects[topics], "confidence": confidences})
    found = found.dropna(subset="theme").sort_values(
        ["place", "confidence"], ascending=[True, False]
    )
    found = found.drop_duplicates(["place", "theme"])
    places = found["place"].to_numpy()
    rows, starts, ends = passages.row[places], passages.start[places], passages.end[places]
    columns = {
        "question": corpus.questions(rows, starts),
        "start": starts,
        "end": ends,
        "text": _quoted(corpus, rows, starts, ends),
        "theme": found["theme"].to_numpy(),
        "sentiment": passages.sentiment_names()[places],
        "confidence": found["confidence"].to_numpy(dtype=float),
        "checked": np.isin(rows, checked).astype(int),
    }
    table = pd.DataFrame({"row": 0, "id": ""} | identifying_columns(corpus, rows) | columns)
    return table if corpus.index is None else table.set_axis(corpus.index[rows])


def identifying_columns(corpus: Corpus, rows: Array) -> dict[str, Any]:
    ids = {} if corpus.ids is None else {"id": [corpus.ids[row] for row in rows]}
    return {"row": corpus.positions[rows] + 1, **ids}


def _label_columns(estimator: TopicClassifier, said: Predictions) -> dict[str, Array]:
    probabilities, chosen = said.output, said.chosen
    assert probabilities is not None and chosen is not None
    by_label = zip(estimator.classes_.tolist(), probabilities.T, strict=True)
    columns = {f"probability_{label}": column for label, column in by_label}
    return {"confidence": estimator.link().confidence(probabilities, chosen), **columns}


def _quoted(corpus: Corpus, rows: Array, starts: Array, ends: Array) -> list[str]:
    """Whole texts are masked, since a passage may end in the middle of a number."""
    if corpus.texts is None:
        return [""] * len(rows)
    masked = {row: mask_personal(corpus.texts[row]) for row in set(rows.tolist())}
    spans = zip(rows.tolist(), starts.tolist(), ends.tolist(), strict=True)
    return [masked[row][start:end] for row, start, end in spans]
