"""The fit's figures, each of which leads to the texts behind it."""

from dataclasses import replace

import numpy as np
from starlette.responses import Response

from supertopics.app.visit import Visit
from supertopics.core.errors import InputError
from supertopics.evaluation.stats.regression import FINDING_LEVEL
from supertopics.evaluation.themes.segments import REST
from supertopics.jobs.browsing import Catalogue
from supertopics.jobs.indexing import other_than, size_of
from supertopics.report.building import gap_tables
from supertopics.report.drivers import Breakdown
from supertopics.report.sentences import gap
from supertopics.report.subjects import Name


def _facet_names(catalogue: Catalogue) -> dict[str, str]:
    """By the columns' own names."""
    return {facet.title: name for name, facet in catalogue.index.facets.items() if "group" in name}


def overview(visit: Visit) -> Response:
    with visit.workspace.reading() as catalogue:
        shown = {"opening": catalogue.opening, "view": catalogue.view}
        return visit.fit_page("findings", facets=_facet_names(catalogue), **shown)


def compare(visit: Visit) -> Response:
    """Any two groups of one column, by the same estimates as gaps.csv's."""
    with visit.workspace.reading() as catalogue:
        columns, view = catalogue.snapshot.segments, catalogue.view
        if not columns:
            raise InputError("This fit has no segment and no date to compare by.")
        given, facets = visit.query, _facet_names(catalogue)
        column = next((own for own in columns if own.by == given.get("by")), columns[0])
        names, others = column.names, [*[REST] * bool(column.rest), *column.names]
        leading = next((own.leading for own in view.breakdowns if own.by == column.by), None)
        segment = given.get("segment", "")
        if segment not in names:
            segment = leading.figures.segment if leading else names[-1]
        others.remove(segment)
        against = given["against"] if given.get("against") in others else others[0]
        gaps, labels = column.compare(segment, against), [label.name for label in view.labels]
        label = given.get("label")
        if label in labels:
            table, rows = (
                t[t["label"].astype(str) == label] for t in (gaps.table, gaps.comparisons)
            )
            gaps = replace(gaps, table=table, comparisons=rows)
        (drawn,) = gap_tables(gaps, labels).columns
        waterfall = Breakdown(drawn, 0, view.labels, view.name, view.measure).comparisons[0]
        table = gaps.table[(gaps.table["topics"] != "") & gaps.table["share"].notna()]
        if waterfall.label is not None:
            table = table[table["label"].astype(str) == waterfall.label.name]
        figures = waterfall.figures
        return visit.fit_page(
            "compare",
            column=column,
            chosen={"segment": segment, "against": against},
            others=others,
            labels=labels,
            waterfall=waterfall,
            sentence=gap(waterfall),
            rows=[
                (Name(r.theme, None, r.sentiment, "" if r.sentiment else r.side), r)
                for r in table.dropna(subset="share_against").itertuples()
            ],
            level=FINDING_LEVEL,
            groups=[
                {facets[column.by]: other_than(figures.segment) if name == REST else name}
                for name in (figures.segment, figures.against)
            ],
        )


def labels(visit: Visit) -> Response:
    with visit.workspace.reading() as catalogue:
        facets, rows = catalogue.index.facets, []
        if "mistaken" in facets:
            sizes = (size_of(facets[name].bits).tolist() for name in ("outcome", "mistaken"))
            rows = sorted(zip(facets["outcome"].values, *sizes, strict=True), key=lambda r: -r[2])
        left = catalogue.left_to_check(np.array([*catalogue.index.suspects], int), of_labels=True)
        return visit.fit_page("labels", labels=rows, n_left=len(left))
