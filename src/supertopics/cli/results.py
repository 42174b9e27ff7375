"""What each command prints."""

from pathlib import Path
from typing import TYPE_CHECKING

from supertopics.cli.console import show, show_table
from supertopics.core.terminal import figure

if TYPE_CHECKING:
    from supertopics.core.themes import Themes
    from supertopics.jobs.compare import Comparison
    from supertopics.jobs.outputs import ThemedOutputs


def show_outputs(outputs: "ThemedOutputs", folder: Path) -> None:
    """The report's own ranking, scores and opening, with the answer last, where the eye lands."""
    from supertopics.report import finding, ranking_table, score_table

    data = outputs.report_data
    for table in (ranking_table(data), score_table(data)):
        if table.rows:
            show_table(table.header, table.rows, right=table.numeric)
            show(f"{table.legend}\n" if table.legend else "")
    show("\n".join(finding(data)))
    show(f"Report: {folder / 'report.html'}")


def show_names(themes: "Themes", folder: Path) -> None:
    rows = [
        (str(number), topic.name, topic.named_by, topic.description)
        for number, topic in enumerate(themes)
        if not topic.dropped
    ]
    show_table(["topic", "name", "named by", "description"], rows, right=[0])
    show(f"Report: {folder / 'report.html'}")


def show_comparison(comparison: "Comparison", folder: Path) -> None:
    from supertopics.report.scores import SCORES

    table = comparison.table.drop(columns="recommended").dropna(axis=1, how="all")
    score = comparison.score_name and SCORES[comparison.score_name].title
    header = [score if name == "score" else name for name in table]
    rows = [[row[0], str(row[1]), *map(figure, row[2:])] for row in table.itertuples(index=False)]
    show_table([str(name) for name in header], rows, right=range(1, len(header)))
    show()
    show(
        f"Recommended: --model {comparison.model} --topics {comparison.n_topics}. Of the fits that "
        "predict about as well as the best, its topics are the most coherent, distinct and stable."
    )
    show(f"Table and figure: {folder / 'comparison.csv'}, {folder / 'comparison.png'}")
