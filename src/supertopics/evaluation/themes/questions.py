"""What is said to each of several questions, each with its own base."""

from dataclasses import replace

from supertopics.core.corpus import Corpus
from supertopics.core.predictions import AssignedPassages, columns_at
from supertopics.evaluation.themes.evidence import Rows, ThemeData


def by_question(
    corpus: Corpus, passages: AssignedPassages | None, rows: Rows, n_topics: int
) -> dict[str, ThemeData]:
    """Each text column's mentions, among the rows that answer it. Empty for a single column."""
    if passages is None or (ends := corpus.column_ends) is None:
        return {}
    n_rows, n_questions = ends.shape
    cells = passages.row * n_questions + columns_at(ends, passages.row, passages.start)
    mentions = replace(passages, row=cells).mentions(n_rows * n_questions, n_topics)
    mentions = mentions.reshape(n_rows, n_questions, -1)
    answered = rows.answered[:, None] & (passages.answered(ends, n_rows) | mentions.any(axis=2))
    return {
        name: ThemeData(replace(rows, answered=answered[:, n]), mentions[:, n], None)
        for n, name in enumerate(corpus.text_columns)
    }
