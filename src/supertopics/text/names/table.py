"""The table of topics."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from supertopics.core.errors import InputError
from supertopics.core.summary import TopicSummary
from supertopics.text.names.word_lists import shown_words
from supertopics.text.names.word_names import name_topics

_TABLE_WORDS = 15


def topics_table(summary: TopicSummary, names: Sequence[str] | None = None) -> pd.DataFrame:
    """The rows of topics.csv."""
    n_topics = len(summary.topic_word)
    table = pd.DataFrame(
        {
            "topic": np.arange(n_topics),
            "name": name_topics(summary) if names is None else check_names(names, n_topics),
            "words": [
                " ".join(summary.vocabulary[column] for column in columns)
                for columns in shown_words(summary, _TABLE_WORDS)
            ],
            "share": summary.shares,
        }
    )
    if summary.label_topic is not None:
        table["label"] = [summary.labels[row] for row in summary.label_topic.argmax(axis=0)]
        table["label_weight"] = summary.label_topic.max(axis=0)
    if summary.coefficients is not None:
        table["coefficient"] = summary.coefficients
    return table


def check_names(names: Sequence[str], n_topics: int) -> list[str]:
    """A user's names, one for each topic, each on one line."""
    if isinstance(names, str) or len(names) != n_topics:
        given = 1 if isinstance(names, str) else len(names)
        raise InputError(f"There are {n_topics} topics, but {given} names. Give one for each.")
    return ["" if pd.isna(name) else " ".join(str(name).split()) for name in names]
