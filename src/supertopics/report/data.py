"""report_data.json: all that the page is drawn from, in a size that the corpus does not affect."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.summary import TopicSummary, top_words
from supertopics.evaluation.assessment import Evidence, topics_alone
from supertopics.evaluation.diagnostics import timeline
from supertopics.evaluation.effects import FINDING_LEVEL, STEP
from supertopics.evaluation.study import Study
from supertopics.report.mistakes import errors_of
from supertopics.report.plots.placement import map_positions, topic_order
from supertopics.report.quotes import Annotate, Quoter, typical_rows
from supertopics.text.naming import check_names, generic_words, readable, relevant_words

FORMAT_VERSION = 1
_N_WORDS = 10
_N_DISTINCTIVE = 6
_N_HIGHLIGHTED = 30
_QUOTE_LENGTH = 260
# A topic is a label's own if the label has this much of it, and if that is this much of the way
# from the label's share of all topics to the whole.
_OWN_WEIGHT, _OWN_EXCESS = 0.5, 0.3
_LEANING_EXCESS = 0.05
_LEAST_WEIGHT = 0.02


def build_report_data(
    study: Study,
    summary: TopicSummary,
    evidence: Evidence,
    *,
    names: Sequence[str],
    texts: Sequence[str] | None,
    ids: Sequence[str] | None,
    annotate: Annotate,
    about: Mapping[str, Any],
    row_numbers: Sequence[int] | None = None,
) -> dict[str, Any]:
    """Plain JSON values. With `texts` None they hold no document text.

    `row_numbers` are the 1-based rows in the input, for a study that is only a sample of it.
    """
    summary = _with_the_studys_labels(summary, study)
    quoter = Quoter(texts, ids, annotate, row_numbers, _QUOTE_LENGTH)
    n_words = np.asarray(study.counts.sum(axis=1)).ravel()
    topic_places, label_places = map_positions(summary)
    owners, labels = _labels(study, summary, label_places)
    effects = _effects(evidence.effects, topics_alone(study).shares, labels)
    topics = [
        description
        | {
            "name": name,
            "coherence": evidence.coherence[topic],
            "position": topic_places[topic],
            "label": owners[topic],
            "effects": effects.get(topic, []),
        }
        for topic, (name, description) in enumerate(
            zip(
                check_names(names, len(summary.topic_word)),
                _describe_topics(study, summary, n_words, quoter),
                strict=True,
            )
        )
    ]
    tested = evidence.effects.dropna(subset="p_adjusted")
    data = {
        "version": FORMAT_VERSION,
        "about": {"sampled_from": None, **about},
        "task": study.task,
        "target": study.target_name,
        "supervised": study.predictions.output is not None,
        "topics_are_the_model": study.from_topics is None,
        "quoted": texts is not None,
        "grouped": study.groups is not None,
        "controls": [] if study.controls is None else [str(name) for name in study.controls],
        "n_texts": study.has_text.sum(),
        "n_held_out": study.held_out.sum(),
        "held_out_alike": _held_out_alike(study),
        "n_tests": len(tested),
        "n_linked": tested["topic"][tested["p_adjusted"] < FINDING_LEVEL].nunique(),
        "metrics": evidence.metrics,
        "effect_notes": evidence.effect_notes,
        "share_notes": evidence.share_notes,
        "labels": labels,
        "topics": topics,
        "topic_order": [] if summary.label_topic is None else topic_order(summary.label_topic),
        "errors": errors_of(study, quoter),
        "timeline": _timeline(study, n_words > 0),
        "to_label_next": [
            replace(quoter, length=_QUOTE_LENGTH // 2).document(row)
            for row in evidence.to_label_next
        ],
    }
    return {key: _plain(value) for key, value in data.items()}


def _held_out_alike(study: Study) -> bool:
    """Whether every held-out row has the same target, so that no score means anything."""
    targets = study.numbers if study.labels is None else study.labels.indicator
    if targets is None:
        return False
    return bool((targets[study.held_out] == targets[study.held_out][:1]).all())


def _with_the_studys_labels(summary: TopicSummary, study: Study) -> TopicSummary:
    """One row of λ for each of the study's labels, in its order.

    Labels that only held-out rows have get zeros. An unsupervised model has no λ, so each
    topic's training mass is split by label.
    """
    if study.labels is None:
        return replace(summary, labels=[], label_topic=None, label_vectors=None)
    names = [str(label) for label in study.labels.classes.tolist()]
    if summary.label_topic is None:
        mass = study.labels.indicator[study.trains].T @ study.predictions.shares[study.trains]
        weights = mass / np.maximum(mass.sum(axis=0), 1e-300)
        sizes = mass.sum(axis=1) / max(mass.sum(), 1e-300)
        return replace(summary, labels=names, label_topic=weights, label_shares=sizes)
    if names == summary.labels:
        return summary
    spread = np.array([[name == known for known in summary.labels] for name in names], dtype=float)
    return replace(
        summary,
        labels=names,
        label_topic=spread @ summary.label_topic,
        label_shares=None if summary.label_shares is None else spread @ summary.label_shares,
        label_vectors=None if summary.label_vectors is None else spread @ summary.label_vectors,
    )


def _labels(
    study: Study, summary: TopicSummary, places: Array
) -> tuple[list[int | None], list[dict[str, Any]]]:
    """Each topic's owner, if any, and each label with its own topics or else the closest one."""
    weights = summary.label_topic
    if weights is None or study.labels is None:
        return [None] * len(summary.topic_word), []
    usual = weights @ summary.shares if summary.label_shares is None else summary.label_shares
    excess = (weights - usual[:, None]) / np.maximum(1 - usual[:, None], 1e-12)
    owns = (weights >= _OWN_WEIGHT) & (excess >= _OWN_EXCESS)
    owners = [int(row) if owns[row, topic] else None for topic, row in enumerate(weights.argmax(0))]
    sizes = study.labels.indicator[study.has_text].sum(axis=0)
    labels = []
    for row, name in enumerate(summary.labels):
        by_mass = np.argsort(-weights[row] * summary.shares, kind="stable").tolist()
        own = [topic for topic in by_mass if owners[topic] == row]
        leaning = np.argsort(-excess[row], kind="stable")[:2].tolist()
        closest = [k for k in leaning if excess[row, k] >= _LEANING_EXCESS]
        labels.append(
            {
                "name": name,
                "n": sizes[row],
                "topics": own or closest,
                "owns": bool(own),
                "position": places[row] if weights[row].any() else None,
            }
        )
    return owners, labels


def _effects(
    effects: pd.DataFrame, shares: Array, labels: list[dict[str, Any]]
) -> dict[int, list[dict[str, Any]]]:
    """By topic, the largest effect first. Of many labels, only those that the page shows."""
    if effects.empty:
        return {}
    effects = effects.assign(
        # Each topic's rows are in the order of the study's labels.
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
    study: Study, summary: TopicSummary, n_words: Array, quoter: Quoter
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
        shares = study.predictions.shares[:, topic]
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


def _timeline(study: Study, has_words: Array) -> dict[str, Any] | None:
    if study.times is None:
        return None
    periods = timeline(study.predictions.shares[has_words], study.times[has_words])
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
