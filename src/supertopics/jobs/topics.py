"""The table of topics.csv."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.summary import TopicSummary
from supertopics.core.themes import Themes
from supertopics.evaluation.assessment import Evidence
from supertopics.text.naming import topics_table

# All that any fit writes. Any other column is the user's own.
COLUMNS = (
    *("topic", "name", "words", "share", "label", "label_weight", "coefficient"),
    *("theme", "side", "example", "parent", "description", "named_by"),
)


def fitted_topics(
    summary: TopicSummary,
    evidence: Evidence,
    examples: Sequence[str],
    parents: Mapping[Any, Sequence[Any]] | None,
) -> pd.DataFrame:
    """A row for every topic, with the columns that no edit changes filled in."""
    table = topics_table(summary, [""] * len(examples)).assign(theme="", side="", example=examples)
    labels, weights = evidence.summary.labels, evidence.summary.label_topic
    # A topic that is no more common with any label than without it has none.
    closest = list(enumerate(evidence.ownership.closest))
    names = pd.Series([None if row is None else labels[row] for _, row in closest])
    if "label" in table and weights is not None:
        table["label"] = names
        table["label_weight"] = [np.nan if row is None else weights[row, k] for k, row in closest]
    if parents is not None:
        table["parent"] = names.map(
            {str(label): line[0] for label, line in parents.items() if line}
        )
    return table


def with_names(table: pd.DataFrame, themes: Themes) -> pd.DataFrame:
    """With the themes' names in the rows of `table`. Those of dropped topics go."""
    topics = [themes.topics[number] for number in table["topic"]]
    names = ["name", "theme", "side"]
    if any(topic.suggested_name for topic in themes):
        names += ["description", "named_by"]
    columns = {name: [getattr(topic, name) for topic in topics] for name in names}
    return table.assign(**columns)[[not topic.dropped for topic in topics]]


def with_topic_names(table: pd.DataFrame, themes: Themes) -> pd.DataFrame:
    """A table by topic, such as the effects, with each topic's `name`."""
    names = themes.names
    return table.assign(name=[names[number] for number in pd.to_numeric(table["topic"])])
