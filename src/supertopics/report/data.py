"""report_data.json: all that the page is drawn from, in a size that the corpus does not affect."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.summary import TopicSummary, top_words
from supertopics.core.themes import Themes
from supertopics.evaluation.assessment import Evidence
from supertopics.evaluation.diagnostics import timeline
from supertopics.evaluation.effects import FINDING_LEVEL, STEP
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.report.mistakes import errors_of
from supertopics.report.plots.placement import map_positions, topic_order
from supertopics.report.quotes import Annotate, Quoter, typical_rows
from supertopics.text.naming import check_names, generic_words, readable, relevant_words

FORMAT_VERSION = 1
_N_WORDS = 10
_N_DISTINCTIVE = 6
_N_HIGHLIGHTED = 30
_QUOTE_LENGTH = 260
_LEAST_WEIGHT = 0.02


def build_report_data(
    scored: ScoredCorpus,
    evidence: Evidence,
    *,
    themes: Themes,
    quotes: bool,
    annotate: Annotate,
    about: Mapping[str, Any],
) -> dict[str, Any]:
    """Plain JSON values. Without `quotes` they hold no document text."""
    corpus, summary, target = scored.corpus, evidence.summary, scored.corpus.target
    texts = corpus.texts if quotes else None
    quoter = Quoter(texts, corpus.ids, annotate, corpus.positions + 1, _QUOTE_LENGTH)
    n_words = corpus.n_words
    topic_places, label_places = map_positions(summary)
    labels = _labels(scored, evidence, label_places)
    effects = _effects(evidence.effects, scored.topics_alone().shares, labels)
    topics = [
        description
        | {
            "name": name,
            "coherence": evidence.coherence[topic],
            "position": topic_places[topic],
            "label": evidence.ownership.owners[topic],
            "effects": effects.get(topic, []),
        }
        for topic, (name, description) in enumerate(
            zip(
                check_names(themes.names, len(summary.topic_word)),
                _describe_topics(scored, summary, n_words, quoter),
                strict=True,
            )
        )
    ]
    tested = evidence.effects.dropna(subset="p_adjusted")
    data = {
        "version": FORMAT_VERSION,
        "about": {"sampled_from": None, **about},
        "task": None if target is None else target.family,
        "target": _target_name(corpus),
        "supervised": scored.supervised,
        "topics_are_the_model": scored.from_topics is None,
        "quoted": texts is not None,
        "grouped": corpus.groups is not None,
        "controls": [] if corpus.controls is None else [str(name) for name in corpus.controls],
        "n_texts": corpus.has_text.sum(),
        "n_held_out": scored.split.held_out.sum(),
        "held_out_alike": _held_out_alike(scored),
        "n_tests": len(tested),
        "n_linked": tested["topic"][tested["p_adjusted"] < FINDING_LEVEL].nunique(),
        "metrics": evidence.metrics,
        "effect_notes": evidence.effect_notes,
        "share_notes": evidence.share_notes,
        "labels": labels,
        "topics": topics,
        "topic_order": [] if summary.label_topic is None else topic_order(summary.label_topic),
        "errors": errors_of(scored, quoter),
        "timeline": _timeline(scored, n_words > 0),
        "to_label_next": [
            replace(quoter, length=_QUOTE_LENGTH // 2).document(row)
            for row in evidence.to_label_next
        ],
    }
    return {key: _plain(value) for key, value in data.items()}


def _target_name(corpus: Corpus) -> str:
    name = "" if corpus.target is None else corpus.target.name
    # Without a header, a column's name is its position.
    return f"column {name}" if name.isdecimal() and not corpus.has_header else name


def _held_out_alike(scored: ScoredCorpus) -> bool:
    """Whether every held-out row has the same target, so that no score means anything."""
    if scored.corpus.target is None:
        return False
    outcomes = scored.corpus.target.outcomes[scored.split.held_out]
    return bool((outcomes == outcomes[:1]).all())


def _labels(scored: ScoredCorpus, evidence: Evidence, places: Array) -> list[dict[str, Any]]:
    """Each label with its own topics, or else the closest ones."""
    summary, ownership, target = evidence.summary, evidence.ownership, scored.corpus.target
    if summary.label_topic is None or target is None:
        return []
    sizes = target.outcomes[scored.corpus.has_text].sum(axis=0)
    return [
        {
            "name": name,
            "n": sizes[row],
            "topics": ownership.topics[row],
            "owns": row in ownership.owners,
            "position": places[row] if summary.label_topic[row].any() else None,
        }
        for row, name in enumerate(summary.labels)
    ]


def _effects(
    effects: pd.DataFrame, shares: Array, labels: list[dict[str, Any]]
) -> dict[int, list[dict[str, Any]]]:
    """By topic, the largest effect first. Of many labels, only those that the page shows."""
    if effects.empty:
        return {}
    effects = effects.assign(
        # Each topic's rows are in the order of the target's labels.
        label=effects.groupby("topic").cumcount() if labels else None,
        significant=effects["p_adjusted"] < FINDING_LEVEL,
        # A topic that hardly varies can have a steep slope and still matter little.
        strength=effects["estimate"].abs() * shares.std(axis=0)[effects["topic"]],
        extrapolated=np.ptp(shares, axis=0)[effects["topic"]] < STEP,
    ).dropna(subset="estimate")
    if labels:
        effects = effects.sort_values("estimate", ascending=False, kind="stable")
        shown = {(topic, row) for row, label in enumerate(labels) for topic in label["topics"]}
        listed = [pair in shown for pair in zip(effects["topic"], effects["label"], strict=True)]
        effects = effects[(effects.groupby("topic").cumcount() < 2) | np.array(listed, dtype=bool)]
    return {
        int(topic): rows.drop(columns="topic").to_dict("records")
        for topic, rows in effects.groupby("topic")
    }


def _describe_topics(
    scored: ScoredCorpus, summary: TopicSummary, n_words: Array, quoter: Quoter
) -> list[dict[str, Any]]:
    frequent = top_words(summary.topic_word, _N_HIGHLIGHTED)
    relevant = relevant_words(summary, among=100, lift_weight=0.8)
    n_topics, generic = len(frequent), generic_words(summary)
    overall = summary.shares @ summary.topic_word
    descriptions = []
    for topic, probabilities in enumerate(summary.topic_word):
        words = frequent[topic, :_N_WORDS].tolist()
        particular = probabilities > 1.2 * overall
        distinctive = [c for c in relevant[topic].tolist() if c not in words and particular[c]]
        distinctive = distinctive[:_N_DISTINCTIVE]
        telling = [c for c in frequent[topic].tolist() if c not in generic] or words
        marked = {column: np.sqrt(probabilities[column]) for column in telling + distinctive}
        shares = scored.predictions.shares[:, topic]
        weights = np.zeros(0) if summary.label_topic is None else summary.label_topic[:, topic]
        descriptions.append(
            {
                "words": [readable(summary.vocabulary[column]) for column in words],
                "distinctive": [readable(summary.vocabulary[column]) for column in distinctive],
                "share": summary.shares[topic],
                "stability": None if summary.stability is None else summary.stability[topic],
                "coefficient": None
                if summary.coefficients is None
                else summary.coefficients[topic],
                "weights": [
                    [row, weights[row]]
                    for rank, row in enumerate(np.argsort(-weights, kind="stable"))
                    if weights[row] >= (_LEAST_WEIGHT if rank >= 3 else _LEAST_WEIGHT / 4)
                ],
                "documents": [
                    quoter.document(row, marked) | {"share": shares[row]}
                    for row in typical_rows(shares, n_words, 3 if n_topics <= 200 else 1)
                ],
            }
        )
    return descriptions


def _timeline(scored: ScoredCorpus, has_words: Array) -> dict[str, Any] | None:
    if scored.corpus.times is None:
        return None
    periods = timeline(scored.predictions.shares[has_words], scored.corpus.times[has_words])
    if len(periods.names) < 2:
        return None
    elapsed = periods.starts - periods.starts[0]
    return {
        "names": periods.names,
        "places": elapsed / elapsed[-1],
        "sizes": periods.sizes,
        "shares": periods.shares.T.round(5),
    }


def _plain(value: Any) -> Any:
    """JSON values: no NumPy types, None for NaN, and no more digits than a page can use."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, float):
        return float(f"{value:.10g}") if np.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    # A lone surrogate, from a badly decoded file, could not be written as UTF-8.
    return str(value).encode("utf-8", "replace").decode("utf-8")
