"""Topics and labels as data. Nothing here changes when the user edits the themes."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.summary import TopicSummary
from supertopics.evaluation.assessment import Evidence
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.report.data.plain import Data
from supertopics.report.data.quotes import Quoter
from supertopics.report.data.typical import TypicalTexts
from supertopics.report.formats import shorten
from supertopics.report.plots.placement import map_positions
from supertopics.text.naming import distinctive_words, readable, shown_words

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


def topics_and_labels(
    scored: ScoredCorpus, evidence: Evidence, quoter: Quoter, examples: Sequence[str] | None
) -> Data:
    """`examples` are those of topics.csv. Without them, a topic's first quotation serves."""
    summary = evidence.summary
    topic_places, label_places = map_positions(summary)
    labels = _labels(scored, evidence, label_places)
    typical, n_topics = TypicalTexts(scored, quoter), len(summary.topic_word)
    topics = []
    for topic, (words, marked) in enumerate(_word_lists(summary)):
        documents = typical.of(topic, marked, _N_QUOTES if n_topics <= _MANY_TOPICS else 1)
        example = examples[topic] if examples and examples[topic] else _example(documents)
        weights, owner = _weights(summary, topic), evidence.ownership.owners[topic]
        topics.append(
            words
            | {
                "share": summary.shares[topic],
                "coherence": evidence.coherence[topic],
                "stability": _entry(summary.stability, topic),
                "coefficient": _entry(summary.coefficients, topic),
                "position": topic_places[topic],
                "label": owner,
                "family": _family(weights, labels) if owner is None else [],
                "weights": weights,
                "documents": documents,
                "example": "" if quoter.texts is None else shorten(example, _EXAMPLE_LENGTH),
                "effects": [],
            }
        )
    return {"topics": topics, "labels": labels}


def _entry(values: Array | None, topic: int) -> float | None:
    return None if values is None else float(values[topic])


def _word_lists(summary: TopicSummary) -> list[tuple[Data, dict[int, float]]]:
    """For each topic, the words to list, and the weights of those to highlight."""
    overall, lists = summary.shares @ summary.topic_word, []
    pools = shown_words(summary, _N_HIGHLIGHTED), distinctive_words(summary, _N_HIGHLIGHTED)
    for probabilities, frequent, relevant in zip(summary.topic_word, *pools, strict=True):
        words = frequent[:_N_WORDS]
        rarer = [
            c for c in relevant if c not in words and probabilities[c] > _LEAST_LIFT * overall[c]
        ]
        columns = {"words": words, "distinctive": rarer[:_N_DISTINCTIVE]}
        shown = {
            key: [readable(summary.vocabulary[c]) for c in each] for key, each in columns.items()
        }
        lists.append(
            (shown, {c: np.sqrt(probabilities[c]) for c in frequent + columns["distinctive"]})
        )
    return lists


def _weights(summary: TopicSummary, topic: int) -> list[tuple[int, float]]:
    """Labels by their weight in the topic, without the slightest."""
    weights = np.zeros(0) if summary.label_topic is None else summary.label_topic[:, topic]
    return [
        (label, weights[label])
        for rank, label in enumerate(np.argsort(-weights, kind="stable").tolist())
        if weights[label] >= (_LEAST_WEIGHT / 4 if rank < _N_FIRST_WEIGHTS else _LEAST_WEIGHT)
    ]


def _family(weights: list[tuple[int, float]], labels: list[Data]) -> list[str]:
    """The narrowest family that has most of a topic, and then its ancestors; empty if none has."""
    totals: dict[tuple[str, ...], float] = defaultdict(float)
    for label, weight in weights:
        ancestors = labels[label]["ancestors"]
        for level in range(len(ancestors)):
            totals[tuple(ancestors[level:])] += weight
    holding = [list(line) for line, total in totals.items() if total >= _FAMILY_WEIGHT]
    return max(holding, key=len, default=[])


def _example(documents: list[Data]) -> str:
    """The longest highlight of the first quotation if that is a passage, or else all of it."""
    pieces = (documents[0]["quote"] or []) if documents else []
    longest = max(pieces[1::2], key=len, default="")
    return str(longest if len(longest.split()) > _PHRASE_WORDS else "".join(pieces))


def _labels(scored: ScoredCorpus, evidence: Evidence, places: Array) -> list[Data]:
    """Each label with its own topics, or else the closest ones."""
    summary, ownership, corpus = evidence.summary, evidence.ownership, scored.corpus
    if summary.label_topic is None or corpus.target is None:
        return []
    sizes, parents = corpus.target.outcomes[corpus.has_text].sum(axis=0), corpus.parents or {}
    return [
        {
            "name": summary.labels[row],
            "ancestors": [str(ancestor) for ancestor in parents.get(label, ())],
            "n": sizes[row],
            "topics": ownership.topics[row],
            "owns": row in ownership.owners,
            "position": places[row] if summary.label_topic[row].any() else None,
        }
        for row, label in enumerate(corpus.classes.tolist())
    ]
