"""From a fit's evidence to the report's data: which of its rows, words and texts the page keeps."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from supertopics.core.arrays import Array, weights_of
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.notes import Note, Severity
from supertopics.core.predictions import AssignedPassages
from supertopics.core.state import from_json, to_json
from supertopics.core.summary import TopicSummary
from supertopics.core.targets import LabelTarget, Target
from supertopics.core.themes import Themes
from supertopics.evaluation.assessment import Evidence
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.scores.diagnostics import automation
from supertopics.evaluation.stats.regression import FINDING_LEVEL
from supertopics.evaluation.themes.drivers import STABLE, Drivers, merge_topics
from supertopics.evaluation.themes.evidence import Rows, ThemeEvidence
from supertopics.evaluation.themes.gaps import Gaps
from supertopics.evaluation.themes.questions import by_question
from supertopics.evaluation.themes.segments import REST
from supertopics.report.data import (
    DIGITS,
    About,
    Comparison,
    Driver,
    DriverTable,
    GapColumn,
    GapTables,
    Label,
    LabelErrors,
    Mistake,
    NumberErrors,
    Outcome,
    OutcomeTrend,
    Questions,
    Remark,
    ReportData,
    Step,
    Suspect,
    Suspects,
    ThemeFacts,
    Timeline,
    Topic,
    Trend,
)
from supertopics.report.quotes import (
    N_EXCERPTS,
    Clean,
    Quoter,
    as_example,
    best_passage,
    draw_excerpts,
)
from supertopics.text.naming import distinctive_words, readable, shown_words, suggest_merges

T = TypeVar("T")
Row = dict[str, Any]

# No page has room for more suspects, or for more mistaken texts.
_MOST_TEXTS = 2000
_N_MERGES, _N_MISSES, _LABELS_PER_MISTAKE = 8, 10, 8
# The first is as many as topics.csv has, so that a search finds each of those.
_N_WORDS, _N_DISTINCTIVE = 15, 6
# A word is distinctive if the topic uses it this much more often than the corpus does.
_LEAST_LIFT = 1.2
# Counted words, which lack the stop words: about 150 as written. Most tickets are shorter.
_LONG_TEXT = 60
# More lines than this would tangle.
_N_OUTCOME_TRENDS = 4
# Beyond these first drivers, the page keeps only the first of each group of topics, for its card.
_N_DRIVERS = 120
# A waterfall names this many themes, and pools the others.
_N_STEPS = 8
# A column gets about this many waterfalls: one for each pair of groups, or a few labels' for few.
_N_WATERFALLS, _MOST_LABELS = 12, 3
_PAIR = ["segment", "against"]


def build_report(
    scored: ScoredCorpus,
    evidence: Evidence,
    *,
    themes: Themes,
    quotes: bool,
    clean: Clean,
    about: About,
    notes: Sequence[Note] = (),
    cautions: Sequence[Note] = (),
    topics: pd.DataFrame | None = None,
) -> ReportData:
    """Without `quotes`, the data holds no document's text. `topics` is topics.csv."""
    corpus, rows, held_out = scored.corpus, evidence.theme_data.rows, scored.split.held_out
    quoter = Quoter(corpus if quotes else replace(corpus, texts=None), clean)
    examples = [""] * len(themes) if topics is None else topics["example"].tolist()
    target, name = corpus.target, "" if corpus.target is None else corpus.target.name

    def remarks(notes: Sequence[Note], severity: Severity = Severity.DETAIL) -> list[Remark]:
        return [Remark.of(note, severity, quotes=quotes) for note in notes]

    data = ReportData(
        about=about,
        # Without a header, a column's name is its position.
        target=f"column {name}" if name.isdecimal() and not corpus.has_header else name,
        outcome=None if target is None else _outcome(target),
        topics_are_the_model=scored.from_topics is None,
        quoted=quoter.corpus.texts is not None,
        grouped=corpus.groups is not None,
        controls=[] if corpus.controls is None else [str(name) for name in corpus.controls],
        n_texts=rows.answered.sum(),
        n_held_out=held_out.sum(),
        n_held_out_groups=None if corpus.groups is None else len(set(corpus.groups[held_out])),
        held_out_alike=target is not None and _all_alike(target.outcomes[held_out]),
        checkable=corpus.texts is not None and not about.sampled_from,
        long_texts=bool(np.median(corpus.n_words[rows.answered]) >= _LONG_TEXT),
        findings=evidence.findings,
        notes=remarks([*notes, *evidence.notes]),
        cautions=remarks(cautions, Severity.CAUTION),
        share_notes=remarks(evidence.share_notes),
        topics=_topics(scored, evidence, themes, quoter, examples),
        labels=_labels(scored, evidence),
        topics_table=[] if topics is None else topics.to_dict("records"),
        merges=_merges(evidence.summary, themes),
        suspects=_suspects(evidence.suspects, quoter),
        to_label_next=[quoter.opening(row) for row in evidence.to_label_next],
        questions=question_table(corpus, scored.passages, rows, themes),
    )
    if target is not None and scored.supervised and held_out.any():
        if isinstance(target, LabelTarget):
            data = replace(data, label_errors=_label_errors(target, scored, quoter))
        else:
            data = replace(data, number_errors=_number_errors(target, scored, quoter))
    return regrouped(data, themes, evidence.themed)


def regrouped(data: ReportData, themes: Themes, evidence: ThemeEvidence | None) -> ReportData:
    """Earlier data under edited `themes`, with the drivers and gaps that were estimated for them.

    Without `evidence` the earlier drivers and gaps stay, which is right only if there are none or
    if the same topics are still reported together.
    """
    if len(themes) != len(data.topics):
        raise InputError(f"The report has {len(data.topics)} topics, not {len(themes)}.")
    edited = ("name", "theme", "side", "sentiment", "description", "dropped", "in_codebook")
    topics = [
        replace(
            earlier,
            **{name: getattr(topic, name) for name in edited},
            by_model=topic.named_by_language_model,
            described_by_model=bool(topic.suggested_name),
        )
        for earlier, topic in zip(data.topics, themes, strict=True)
    ]
    data = replace(data, topics=topics)
    if evidence is not None:
        labels = [label.name for label in data.labels]
        data = replace(
            data,
            themes=[_read_as(ThemeFacts, row) for row in evidence.shares.to_dict("records")],
            parents=evidence.parents,
            checks=evidence.checks,
            drivers=_drivers(evidence.drivers, labels),
            gaps=_with_whole_span(gap_tables(evidence.gaps, labels), evidence, labels),
            timeline=_timeline(evidence.gaps, labels),
            overview=evidence.overview,
        )
    return _read_as(ReportData, data)


def _read_as(kind: type[T], values: object) -> T:
    """As it would come back from the file: checked, rounded, and with None for NaN."""
    return from_json(kind, to_json(values, DIGITS))


def _outcome(target: Target) -> Outcome:
    baseline = "a linear model on the TF-IDF of all words and pairs of words"
    is_scale = np.isfinite(target.bounds() or np.inf).all()
    words = target.unit or "points" * bool(is_scale), target.measure, [*target.value_names.items()]
    return Outcome(target.score_names, target.trivial_guess, baseline, target.exclusive, *words)


def _all_alike(outcomes: Array) -> bool:
    return bool((outcomes == outcomes[:1]).all())


def _merges(summary: TopicSummary, themes: Themes) -> list[tuple[int, int]]:
    """Topics are no twins for sharing only a subject's words, or only a sentiment's."""
    topics, pairs = themes.topics, suggest_merges(summary, [topic.side for topic in themes])
    pairs = [(a, b) for a, b in pairs if topics[a].sentiment == topics[b].sentiment]
    alike = {frozenset(pair) for pair in pairs}
    numbers = {(topic.subject, topic.sentiment): n for n, topic in enumerate(topics)}

    def otherwise_alike(a: int, b: int) -> bool:
        other = {"praise": "complaint", "complaint": "praise"}.get(topics[a].sentiment)
        pair = frozenset(numbers.get((topics[n].subject, other or "none")) for n in (a, b))
        return None in pair or pair in alike

    return [pair for pair in pairs if otherwise_alike(*pair)][:_N_MERGES]


# Topics and labels. Nothing here changes when the user edits the themes.


def _topics(
    scored: ScoredCorpus, evidence: Evidence, themes: Themes, quoter: Quoter, examples: list[str]
) -> list[Topic]:
    summary, outcomes, topics = evidence.summary, evidence.theme_data.rows.outcomes, []
    drawn = draw_excerpts(quoter, scored.mentions, scored.passages, outcomes, themes)
    overall = summary.shares @ summary.topic_word
    pools = shown_words(summary, _N_WORDS), distinctive_words(summary, 2 * _N_WORDS)
    for k, (used, words, relevant) in enumerate(zip(summary.topic_word, *pools, strict=True)):
        rarer = [c for c in relevant if c not in words and used[c] > _LEAST_LIFT * overall[c]]
        topic = Topic(
            words=[readable(summary.vocabulary[c]) for c in words],
            distinctive=[readable(summary.vocabulary[c]) for c in rarer[:_N_DISTINCTIVE]],
            share=summary.shares[k],
            coherence=evidence.coherence[k],
            stability=None if summary.stability is None else summary.stability[k],
            coefficient=None if summary.coefficients is None else summary.coefficients[k],
            label=evidence.ownership.owners[k],
            documents=drawn[k],
            example=as_example(examples[k] or best_passage(drawn[k], themes.topics[k].sentiment)),
        )
        topics.append(topic)
    return topics


def _labels(scored: ScoredCorpus, evidence: Evidence) -> list[Label]:
    summary, ownership, corpus = evidence.summary, evidence.ownership, scored.corpus
    if summary.label_topic is None or corpus.target is None:
        return []
    sizes, parents = corpus.target.outcomes[corpus.has_text].sum(axis=0), corpus.parents or {}
    return [
        Label(
            name=summary.labels[row],
            ancestors=[str(ancestor) for ancestor in parents.get(label, ())],
            n=sizes[row],
            topics=ownership.topics[row],
            owns=row in ownership.owners,
        )
        for row, label in enumerate(corpus.classes.tolist())
    ]


# Where the model errs on the held-out rows, and where the labels seem to.


def _label_errors(target: LabelTarget, scored: ScoredCorpus, quoter: Quoter) -> LabelErrors:
    rows = np.flatnonzero(scored.split.held_out)
    target, said = target.take(rows), scored.predictions.take(rows)
    assert said.chosen is not None
    actual, chosen, confidence = target.outcomes, said.chosen.astype(bool), target.confidence(said)
    missed, added, is_right = actual & ~chosen, chosen & ~actual, (actual == chosen).all(axis=1)
    # Labels take turns, each with its surest mistakes first.
    surest = np.argsort(-confidence, kind="stable")
    places, labels = np.nonzero(missed[surest])
    turns = pd.Series(labels).groupby(labels).cumcount().to_numpy()
    kept = places[np.argsort(turns, kind="stable")][: min((turns < N_EXCERPTS).sum(), _MOST_TEXTS)]
    mistakes = [
        Mistake(
            **vars(quoter.opening(rows[row])),
            actual=np.flatnonzero(actual[row])[:_LABELS_PER_MISTAKE].tolist(),
            predicted=np.flatnonzero(chosen[row])[:_LABELS_PER_MISTAKE].tolist(),
            confidence=confidence[row],
        )
        for row in surest[np.unique(kept)]
    ]
    pair = (actual, chosen) if target.exclusive else (missed, added)
    cells = (sparse.csr_matrix(pair[0].T, dtype=int) @ sparse.csr_matrix(pair[1])).tocoo()
    return LabelErrors(
        support=actual.sum(axis=0).tolist(),
        predicted=chosen.sum(axis=0).tolist(),
        hits=(actual & chosen).sum(axis=0).tolist(),
        confusion=sorted(zip(*(a.tolist() for a in (*cells.coords, cells.data)), strict=True)),
        mistakes=mistakes,
        automation=automation(confidence, is_right, weights_of(scored.corpus.weights, rows)),
    )


def _number_errors(target: Target, scored: ScoredCorpus, quoter: Quoter) -> NumberErrors:
    rows, said = np.flatnonzero(scored.split.held_out), scored.predictions.output
    assert said is not None
    errors = np.abs(target.values[rows] - said[rows])
    worst = rows[np.argsort(-errors, kind="stable")]
    # Copies of a text get the very same prediction, and one of them will do.
    worst = worst[np.sort(np.unique(said[worst], return_index=True)[1])][:_N_MISSES]
    mistakes = [
        Mistake(**vars(quoter.opening(row)), actual=target.values[row], predicted=said[row])
        for row in worst
    ]
    return NumberErrors(float(np.median(errors)), mistakes)


def _suspects(table: pd.DataFrame, quoter: Quoter) -> Suspects:
    first = table.head(_MOST_TEXTS).to_dict("records")
    rows = [Suspect(**vars(quoter.opening(row.pop("position"))), **row) for row in first]
    return Suspects(len(table), rows)


# Drivers, gaps and questions, which are estimated again when the themes are edited.


def question_table(
    corpus: Corpus, passages: AssignedPassages | None, rows: Rows, themes: Themes
) -> Questions | None:
    """None for a single text column."""
    groups, totals = themes.groups(), {}
    for name, asked in by_question(corpus, passages, rows, len(themes)).items():
        if (base := asked.rows.answered).any():
            totals[name] = rows.statistics(merge_topics(groups, asked.mentions[base]), base)
    if not totals:
        return None
    shares = zip(groups, np.transpose([each.mean for each in totals.values()]), strict=True)
    table = {
        "names": list(totals),
        "sizes": [each.n for each in totals.values()],
        "effective": [each.effective for each in totals.values()],
        "lines": [group._asdict() | {"shares": own} for group, own in shares],
    }
    return _read_as(Questions, table)


def _drivers(drivers: Drivers, labels: list[str]) -> DriverTable:
    table = drivers.table.assign(clear=drivers.clear, unstable=drivers.table["stability"] < STABLE)
    table["corrected"] = False if drivers.corrected is None else drivers.corrected
    n_clear_themes = table.loc[table["clear"], "theme"].nunique()
    untested = _untested(table, labels)
    if _mirrored(table, labels) or table["impact"].isna().all():
        table = table.drop_duplicates("topics")
    table = table.assign(
        rank=np.arange(1, len(table) + 1), label=table["label"].where(table["impact"].notna())
    )
    firsts = ~table.duplicated("topics") | (table["clear"] & ~table.duplicated(["topics", "clear"]))
    shown = table[(table["rank"] <= _N_DRIVERS) | firsts]
    return DriverTable(
        rows=[_by_numbers(Driver, row, labels) for row in shown.to_dict("records")],
        n_left_out=len(table) - len(shown),
        n_clear_themes=n_clear_themes,
        untested_labels=untested,
        n_rows=drivers.n_rows,
        n_units=drivers.n_units,
        held_out_only=drivers.held_out_only,
        against_average=drivers.against_average,
        notes=[Remark.of(note, Severity.NOTICE) for note in drivers.notes],
        cautions=[Remark.of(note, Severity.CAUTION) for note in drivers.cautions],
    )


def _by_numbers(kind: type[T], row: Row, labels: list[str], **others: object) -> T:
    """A row of drivers.csv or gaps.csv, with its topics as a list and its label as a position."""
    topics = [int(topic) for topic in str(row["topics"]).split("|")]
    label = None if pd.isna(row["label"]) else _label_position(row["label"], labels)
    return _read_as(kind, row | {"topics": topics, "label": label} | others)


def _label_position(label: object, labels: list[str]) -> int | None:
    """None for a row that is about a number, or about no outcome."""
    return labels.index(str(label)) if str(label) in labels else None


def _untested(table: pd.DataFrame, labels: list[str]) -> list[int | None]:
    """The labels that are listed with every theme, and tested with none, while others are."""
    tests = table.groupby(table["label"].map(str))["p_adjusted"].agg(["size", "count"])
    blank = tests[(tests["size"] == table["topics"].nunique()) & (tests["count"] == 0)]
    return [_label_position(label, labels) for label in blank.index if tests["count"].any()]


def _mirrored(table: pd.DataFrame, labels: list[str]) -> bool:
    """Whether there are two classes, so that each row only repeats another with the other sign."""
    return len(labels) == 2 and not table.groupby("topics")["effect"].sum().any()


def gap_tables(gaps: Gaps, labels: list[str]) -> GapTables:
    """For each column, its comparisons in order, each with the first steps of its waterfall."""
    columns = []
    for (by, period), comparisons in gaps.comparisons.groupby(["by", "period"], sort=False):
        table = _rows_of(gaps.table, comparisons)
        shown, n_left_out = _worth_drawing(comparisons, table)
        steps = defaultdict(list)
        for row in table[table["label"].isin(shown["label"])].to_dict("records"):
            steps[row["segment"], row["against"], str(row["label"])].append(row)
        drawn = [
            _comparison(row, steps[row["segment"], row["against"], str(row["label"])], labels)
            for row in shown.to_dict("records")
        ]
        columns.append(GapColumn(by, bool(period), n_left_out, drawn))
    return GapTables(columns, [Remark.of(note, Severity.NOTICE) for note in gaps.notes])


def _with_whole_span(tables: GapTables, evidence: ThemeEvidence, labels: list[str]) -> GapTables:
    """With the last period against the first: a slow drift shows in no two neighbours."""
    for periods in (cut for cut in evidence.segments if cut.period and len(cut.names) > 2):
        (span,) = gap_tables(periods.compare(periods.names[-1], periods.names[0]), labels).columns
        columns = [
            replace(own, comparisons=own.comparisons + span.comparisons) if own.period else own
            for own in tables.columns
        ]
        tables = replace(tables, columns=columns)
    return tables


def _comparison(figures: Row, rows: list[Row], labels: list[str]) -> Comparison:
    steps = []
    for row in rows:
        # A share is blank where one of the two groups has no text at all.
        if row["topics"] and not np.isnan(row["share"] + row["share_against"]):
            differs = row["p_adjusted"] < FINDING_LEVEL
            contributes = differs and (row["low"] > 0 or row["high"] < 0)
            steps.append(_by_numbers(Step, row, labels, differs=differs, contributes=contributes))
    derived = {
        "label": _label_position(figures["label"], labels),
        "against_rest": figures["against"] == REST,
        "clear": figures["p_adjusted"] < FINDING_LEVEL,
        "steps": steps[:_N_STEPS],
        "n_others": len(steps[_N_STEPS:]),
        "others": sum((step.contribution or 0 for step in steps[_N_STEPS:]), 0.0),
        "unexplained": next((row["contribution"] for row in rows if not row["topics"]), None),
    }
    return _read_as(Comparison, figures | derived)


def _rows_of(table: pd.DataFrame, comparisons: pd.DataFrame) -> pd.DataFrame:
    return table.merge(comparisons[["by", *_PAIR]].drop_duplicates())


def _worth_drawing(comparisons: pd.DataFrame, table: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """For each pair of groups, the labels whose gaps are clear, or else the largest."""
    pairs = comparisons.groupby(_PAIR, sort=False)
    if (pairs.size() == 2).all() and np.allclose(pairs["mean"].sum(), 1):
        # Of two classes, the first only mirrors the second.
        return comparisons.drop_duplicates(_PAIR, keep="last"), 0
    differing = table.loc[table["p_adjusted"] < FINDING_LEVEL, [*_PAIR, "label"]].drop_duplicates()
    marked = comparisons.merge(differing, how="left", indicator=True)
    ranked = comparisons.assign(
        clear=comparisons["p_adjusted"] < FINDING_LEVEL,
        differs=(marked["_merge"] == "both").to_numpy(),
        size=comparisons["gap"].abs(),
    ).sort_values(["clear", "differs", "size"], ascending=False, kind="stable")
    place = ranked.groupby(_PAIR).cumcount()
    n_labels = np.clip(_N_WATERFALLS // pairs.ngroups, 1, _MOST_LABELS)
    kept = ranked.index[(place == 0) | ((place < n_labels) & ranked["clear"])]
    return comparisons.loc[kept.sort_values()], len(comparisons) - len(kept)


def _timeline(gaps: Gaps, labels: list[str]) -> Timeline | None:
    """None for under three periods."""
    by_period = gaps.comparisons[gaps.comparisons["period"].astype(bool)]
    steps = by_period.drop_duplicates(_PAIR)
    if len(steps) < 2:
        return None
    table = _rows_of(gaps.table, steps).drop_duplicates(["segment", "topics"])
    thin, lines = steps["thin"].to_numpy(dtype=bool), []
    for _, rows in table[table["topics"] != ""].groupby("topics", sort=False):
        shares = np.nan_to_num([rows["share_against"].iloc[0], *rows["share"]]).round(5)
        lines.append(_by_numbers(Trend, rows.iloc[0].to_dict(), [], shares=shares))
    return Timeline(
        names=[steps["against"].iloc[0], *steps["segment"]],
        sizes=[steps["n_against"].iloc[0], *steps["n"]],
        # A period is thin if it could be compared with neither of its neighbours.
        thin=(np.append(True, thin) & np.append(thin, True)).tolist(),
        lines=lines,
        outcomes=_outcome_trends(by_period, labels),
    )


def _outcome_trends(by_period: pd.DataFrame, labels: list[str]) -> list[OutcomeTrend]:
    """Of two classes the second, and of more labels those whose shares vary most."""
    trends = []
    for label, rows in by_period.groupby("label", sort=False):
        means, low, high = (
            [rows[f"mean_against{end}"].iloc[0], *rows[f"mean{end}"]]
            for end in ("", "_low", "_high")
        )
        if not np.isnan(means).all():
            trends.append(OutcomeTrend(_label_position(label, labels), means, low, high))
    table = np.array([trend.means for trend in trends], dtype=float)
    if len(trends) == 2 and np.allclose(table.sum(axis=0), 1):
        return trends[1:]
    return sorted(trends, key=lambda trend: -np.nanstd(np.array(trend.means, dtype=float)))[
        :_N_OUTCOME_TRENDS
    ]
