"""The table of topics.csv."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from supertopics.core.summary import TopicSummary
from supertopics.core.themes import Themes
from supertopics.text.names import topics_table


def fitted_topics(
    summary: TopicSummary,
    examples: Sequence[str],
    parents: Mapping[Any, Sequence[Any]] | None,
) -> pd.DataFrame:
    """A row for every topic, with the columns that no edit changes filled in."""
    table = topics_table(summary, [""] * len(examples)).assign(theme="", side="", example=examples)
    if parents is not None and "label" in table:
        parent_of = {str(label): line[0] for label, line in parents.items() if line}
        table["parent"] = table["label"].map(parent_of)
    return table


def with_themes(table: pd.DataFrame, themes: Themes) -> pd.DataFrame:
    """`table` has a row for every topic. Those that are dropped lose theirs."""
    columns = {
        name: [getattr(topic, name) for topic in themes] for name in ("name", "theme", "side")
    }
    if any(topic.description for topic in themes):
        columns["description"] = [topic.description for topic in themes]
        columns["named_by"] = [topic.named_by for topic in themes]
    kept = [not topic.dropped for topic in themes]
    return table.assign(**columns)[kept]
