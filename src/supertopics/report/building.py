"""From a fit's evidence to the report's data: which of its rows, words and texts the page keeps."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.notes import Note, Severity
from supertopics.core.predictions import Predictions
from supertopics.core.records import from_json, to_json
from supertopics.core.summary import TopicSummary
from supertopics.core.targets import LabelTarget, Target
from supertopics.core.themes import Themes
from supertopics.evaluation.assessment import Evidence
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.scores.diagnostics import calibration_bins
from supertopics.evaluation.stats.regression import FINDING_LEVEL
from supertopics.evaluation.themes.drivers import STABLE, Drivers
from supertopics.evaluation.themes.evidence import ThemeEvidence
from supertopics.evaluation.themes.gaps import Gaps
from supertopics.evaluation.themes.segments import REST
from supertopics.report.charts import map_positions, topic_order
from supertopics.report.data import (
    DIGITS,
    About,
    Band,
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
    Remark,
    ReportData,
    Step,
    Suspect,
    Suspects,
    ThemeFacts,
    Timeline,
    Topic,
    Trend,
    TypicalText,
)
from supertopics.report.formats import shorten
from supertopics.report.quotes import Annotate, Quoter, TypicalTexts
from supertopics.text.naming import distinctive_words, readable, shown_words, suggest_merges

T = TypeVar("T")
Row = dict[str, Any]

# About three lines of a card.
_QUOTE_LENGTH = 260
_N_SUSPECTS, _N_MERGES, _N_MISTAKES, _LABELS_PER_MISTAKE, _N_POINTS = 9, 8, 6, 8, 1200
# The first is as many as topics.csv has, so that a search finds each of those.
_N_WORDS, _N_DISTINCTIVE, _N_HIGHLIGHTED = 15, 6, 30
# A word is distinctive if the topic uses it this much more often than the corpus does.
_LEAST_LIFT = 1.2
# Smaller weights wouldn't show in the heat map. A topic's first few are kept even so.
_LEAST_WEIGHT, _N_FIRST_WEIGHTS = 0.02, 3
# A topic is a family's if its labels have this much of it.
_FAMILY_WEIGHT = 0.7
# With more topics than this each gets one quotation, to keep the page light.
_MANY_TOPICS, _N_QUOTES = 200, 4
# A highlight of more words than this is a passage, and not a phrase.
_PHRASE_WORDS = 3
# Two lines on the first screen.
_EXAMPLE_LENGTH = 150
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
    annotate: Annotate,
    about: Mapping[str, Any],
    topics: pd.DataFrame | None = None,
) -> ReportData:
    """Without `quotes`, the data holds no document's text.

    `about` is that part of metrics.json, with its `notes` and `cautions`. `topics` has a row of
    topics.csv for every topic, so that the page can write that file whole.
    """
    corpus, summary, held_out = scored.corpus, evidence.summary, scored.split.held_out
    target, texts = corpus.target, corpus.texts if quotes else None
    quoter = Quoter(texts, corpus.ids, annotate, corpus.positions + 1, _QUOTE_LENGTH)
    brief = replace(quoter, length=_QUOTE_LENGTH // 2)
    topic_places, label_places = map_positions(summary)
    labels = _labels(scored, evidence, label_places)
    examples = None if topics is None else topics["example"].tolist()
    tested = np.flatnonzero(held_out) if scored.supervised else np.zeros(0, dtype=int)
    said, name = scored.predictions.take(tested), "" if target is None else target.name

    def remarks(notes: Sequence[Note], severity: Severity = Severity.DETAIL) -> list[Remark]:
        return [Remark.of(note, severity, quotes=quotes) for note in notes]

    data = ReportData(
        about=_read_as(About, about),
        # Without a header, a column's name is its position.
        target=f"column {name}" if name.isdecimal() and not corpus.has_header else name,
        outcome=None if target is None else _outcome(target),
        topics_are_the_model=scored.from_topics is None,
        quoted=texts is not None,
        grouped=corpus.groups is not None,
        controls=[] if corpus.controls is None else [str(name) for name in corpus.controls],
        n_texts=evidence.theme_data.rows.answered.sum(),
        n_held_out=held_out.sum(),
        n_held_out_groups=None if corpus.groups is None else len(set(corpus.groups[held_out])),
        held_out_alike=target is not None and _all_alike(target.outcomes[held_out]),
        checkable=corpus.texts is not None and not about.get("sampled_from"),
        findings=evidence.findings,
        notes=remarks([*about["notes"], *evidence.notes]),
        cautions=remarks(about.get("cautions", []), Severity.CAUTION),
        share_notes=remarks(evidence.share_notes),
        topics=_topics(scored, evidence, themes, quoter, examples, labels, topic_places),
        labels=labels,
        topics_table=[] if topics is None else topics.to_dict("records"),
        topic_order=[]
        if summary.label_topic is None
        else topic_order(summary.label_topic).tolist(),
        merges=_merges(summary, themes),
        suspects=_suspects(evidence.suspects, quoter),
        to_label_next=[brief.opening(row) for row in evidence.to_label_next],
    )
    if isinstance(target, LabelTarget) and len(tested):
        data = replace(data, label_errors=_label_errors(target.take(tested), said, tested, quoter))
    elif target is not None and said.output is not None and len(tested):
        errors = _number_errors(target.values[tested], said.output, tested, quoter)
        data = replace(data, number_errors=errors)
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
            checks=evidence.checks,
            drivers=_drivers(evidence.drivers, labels),
            gaps=gap_tables(evidence.gaps, labels),
            timeline=_timeline(evidence.gaps),
        )
    return _read_as(type(data), data)


def _read_as(kind: type[T], values: object) -> T:
    """As it would come back from the file: checked, rounded, and with None for NaN."""
    return from_json(kind, to_json(values, DIGITS))


def _outcome(target: Target) -> Outcome:
    baseline = "a linear model on the TF-IDF of all words and pairs of words"
    return Outcome(target.score_names, target.trivial_guess, baseline, target.exclusive)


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
    scored: ScoredCorpus,
    evidence: Evidence,
    themes: Themes,
    quoter: Quoter,
    examples: Sequence[str] | None,
    labels: list[Label],
    places: Array,
) -> list[Topic]:
    """`examples` are those of topics.csv. Without them, a topic's first quotation serves."""
    summary, typical, topics = evidence.summary, TypicalTexts(scored, quoter), []
    n_quotes = _N_QUOTES if len(themes) <= _MANY_TOPICS else 1
    overall = summary.shares @ summary.topic_word
    pools = shown_words(summary, _N_HIGHLIGHTED), distinctive_words(summary, _N_HIGHLIGHTED)
    for k, (used, frequent, relevant) in enumerate(zip(summary.topic_word, *pools, strict=True)):
        words = frequent[:_N_WORDS]
        rarer = [c for c in relevant if c not in words and used[c] > _LEAST_LIFT * overall[c]]
        highlighted = {c: np.sqrt(used[c]) for c in frequent + rarer[:_N_DISTINCTIVE]}
        documents = typical.of(k, themes.topics[k].sentiment, highlighted, n_quotes)
        example = examples[k] if examples and examples[k] else _example(documents)
        weights, owner = _weights(summary, k), evidence.ownership.owners[k]
        topic = Topic(
            words=[readable(summary.vocabulary[c]) for c in words],
            distinctive=[readable(summary.vocabulary[c]) for c in rarer[:_N_DISTINCTIVE]],
            share=summary.shares[k],
            coherence=evidence.coherence[k],
            stability=None if summary.stability is None else summary.stability[k],
            coefficient=None if summary.coefficients is None else summary.coefficients[k],
            position=places[k],
            label=owner,
            family=_family(weights, labels) if owner is None else [],
            weights=weights,
            documents=documents,
            example="" if quoter.texts is None else shorten(example, _EXAMPLE_LENGTH),
        )
        topics.append(topic)
    return topics


def _weights(summary: TopicSummary, topic: int) -> list[tuple[int, float]]:
    """Labels by their weight in the topic, without the slightest."""
    weights = np.zeros(0) if summary.label_topic is None else summary.label_topic[:, topic]
    return [
        (label, weights[label])
        for rank, label in enumerate(np.argsort(-weights, kind="stable").tolist())
        if weights[label] >= (_LEAST_WEIGHT / 4 if rank < _N_FIRST_WEIGHTS else _LEAST_WEIGHT)
    ]


def _family(weights: list[tuple[int, float]], labels: list[Label]) -> list[str]:
    """The narrowest family that has most of a topic, and then its ancestors; empty if none has."""
    totals: dict[tuple[str, ...], float] = defaultdict(float)
    for label, weight in weights:
        ancestors = labels[label].ancestors
        for level in range(len(ancestors)):
            totals[tuple(ancestors[level:])] += weight
    holding = [list(line) for line, total in totals.items() if total >= _FAMILY_WEIGHT]
    return max(holding, key=len, default=[])


def _example(documents: list[TypicalText]) -> str:
    """The longest highlight of the first quotation if that is a passage, or else all of it."""
    pieces = (documents[0].quote or []) if documents else []
    longest = max(pieces[1::2], key=len, default="")
    return longest if len(longest.split()) > _PHRASE_WORDS else "".join(pieces)


def _labels(scored: ScoredCorpus, evidence: Evidence, places: Array) -> list[Label]:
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
            position=places[row] if summary.label_topic[row].any() else None,
        )
        for row, label in enumerate(corpus.classes.tolist())
    ]


# Where the model errs on the held-out `rows`, and where the labels seem to.


def _label_errors(
    target: LabelTarget, said: Predictions, rows: Array, quoter: Quoter
) -> LabelErrors:
    assert said.chosen is not None and said.output is not None
    actual, chosen = target.outcomes, said.chosen.astype(bool)
    decided, wrong = target.decisions(chosen), actual != chosen
    sureness = np.where(chosen, said.output, 1 - said.output)
    sureness = sureness.max(axis=1, where=wrong & decided, initial=-1)
    mistakes = [
        Mistake(
            **vars(quoter.opening(rows[row])),
            actual=np.flatnonzero(actual[row])[:_LABELS_PER_MISTAKE].tolist(),
            predicted=np.flatnonzero(chosen[row])[:_LABELS_PER_MISTAKE].tolist(),
            confidence=sureness[row],
        )
        for row in _worst(sureness, said.shares)
        if wrong[row].any()
    ]
    pairs = np.column_stack([actual.argmax(axis=1), chosen.argmax(axis=1)])
    cells = np.column_stack(np.unique(pairs, axis=0, return_counts=True))
    return LabelErrors(
        support=actual.sum(axis=0).tolist(),
        predicted=chosen.sum(axis=0).tolist(),
        hits=(actual & chosen).sum(axis=0).tolist(),
        confusion=cells.tolist() if target.exclusive else [],
        calibration=calibration_bins(said.output[decided], actual[decided]).to_dict("records"),
        mistakes=mistakes,
    )


def _number_errors(actual: Array, predicted: Array, rows: Array, quoter: Quoter) -> NumberErrors:
    order, errors = np.argsort(predicted, kind="stable"), np.abs(actual - predicted)
    shown = order[np.linspace(0, len(rows) - 1, min(len(rows), _N_POINTS)).round().astype(int)]
    bands = np.array_split(order, int(np.clip(len(rows) // 25, 1, 10)))
    return NumberErrors(
        points=np.column_stack([predicted[shown], actual[shown]]).tolist(),
        calibration=[Band(predicted[band].mean(), actual[band].mean()) for band in bands],
        typical_error=float(np.median(errors)),
        mistakes=[
            Mistake(**vars(quoter.opening(rows[row])), actual=actual[row], predicted=predicted[row])
            for row in _worst(errors, predicted)
        ],
    )


def _worst(badness: Array, answers: Array) -> Array:
    """The worst rows, and only one of several that got the very same `answers`, as copies do."""
    rows = np.argsort(-badness, kind="stable")[: 50 * _N_MISTAKES]
    return rows[np.sort(np.unique(answers[rows], axis=0, return_index=True)[1])][:_N_MISTAKES]


def _suspects(table: pd.DataFrame, quoter: Quoter) -> Suspects:
    first = table.head(_N_SUSPECTS).to_dict("records")
    rows = [Suspect(**vars(quoter.opening(row.pop("position"))), **row) for row in first]
    return Suspects(len(table), rows)


# Drivers and gaps, which are estimated again when the themes are edited.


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


def _timeline(gaps: Gaps) -> Timeline | None:
    """None for under three periods."""
    steps = gaps.comparisons[gaps.comparisons["period"].astype(bool)].drop_duplicates(_PAIR)
    if len(steps) < 2:
        return None
    table = _rows_of(gaps.table, steps).drop_duplicates(["segment", "topics"])
    thin, lines = steps["thin"].to_numpy(dtype=bool), []
    for _, rows in table[table["topics"] != ""].groupby("topics", sort=False):
        shares = np.nan_to_num([rows["share_against"].iloc[0], *rows["share"]]).round(5)
        lines.append(_by_numbers(Trend, rows.iloc[0].to_dict(), [], shares=shares))
    return Timeline(
        names=[steps["against"].iloc[0], *steps["segment"]],
        places=np.linspace(0, 1, len(steps) + 1).tolist(),
        sizes=[steps["n_against"].iloc[0], *steps["n"]],
        # A period is thin if it could be compared with neither of its neighbours.
        thin=(np.append(True, thin) & np.append(thin, True)).tolist(),
        lines=lines,
    )
