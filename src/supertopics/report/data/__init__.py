"""report_data.json: all that the page is drawn from, in a size that the corpus does not affect.

Quotations and words are kept by topic. Only the drivers and the gaps depend on how the topics are
grouped, so that edited themes can be drawn, and undone, without the texts.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.targets import LabelTarget, Target
from supertopics.core.themes import Themes
from supertopics.evaluation.assessment import Evidence
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.themes.evidence import ThemeEvidence
from supertopics.report.data.drivers import drivers_data
from supertopics.report.data.gaps import gaps_data, timeline_data
from supertopics.report.data.loading import (
    FORMAT_VERSION,
    Computed,
    blaming_the_file,
    current_report_data,
)
from supertopics.report.data.mistakes import errors_of
from supertopics.report.data.plain import Data, plain
from supertopics.report.data.quotes import Annotate, Quoter
from supertopics.report.data.topics import topics_and_labels
from supertopics.report.plots.placement import topic_order
from supertopics.text.naming import suggest_merges

# About three lines of a card.
_QUOTE_LENGTH = 260
_N_SUSPECTS, _N_MERGES = 9, 8


def build_report_data(
    scored: ScoredCorpus,
    evidence: Evidence,
    *,
    themes: Themes,
    quotes: bool,
    annotate: Annotate,
    about: Mapping[str, Any],
    topics: pd.DataFrame | None = None,
) -> Data:
    """Plain JSON values. Without `quotes` they hold no document text.

    `topics` has a row of topics.csv for every topic, so that the page can write that file whole.
    """
    corpus, summary, held_out = scored.corpus, evidence.summary, scored.split.held_out
    texts = corpus.texts if quotes else None
    quoter = Quoter(texts, corpus.ids, annotate, corpus.positions + 1, _QUOTE_LENGTH)
    examples = None if topics is None else topics["example"].tolist()
    brief = replace(quoter, length=_QUOTE_LENGTH // 2)
    data = {
        "version": FORMAT_VERSION,
        "about": {"sampled_from": None, **about},
        "task": None if corpus.target is None else corpus.target.task,
        "target": _target_name(corpus),
        "outcome": None if corpus.target is None else _wording(corpus.target),
        "supervised": scored.supervised,
        "topics_are_the_model": scored.from_topics is None,
        "quoted": texts is not None,
        "grouped": corpus.groups is not None,
        "controls": [] if corpus.controls is None else [str(name) for name in corpus.controls],
        "n_texts": corpus.has_text.sum(),
        "n_held_out": held_out.sum(),
        "n_held_out_groups": None if corpus.groups is None else len(set(corpus.groups[held_out])),
        "held_out_alike": _held_out_alike(scored),
        "metrics": evidence.metrics,
        "cautions": about.get("cautions", []),
        "unsupported_codes": about.get("unsupported_codes", []),
        "share_effects": {"n_tests": 0, "notes": []},
        "share_notes": evidence.share_notes,
        **topics_and_labels(scored, evidence, quoter, examples),
        "topics_table": [] if topics is None else topics.to_dict("records"),
        "topic_order": [] if summary.label_topic is None else topic_order(summary.label_topic),
        "merges": suggest_merges(summary, [topic.side for topic in themes])[:_N_MERGES],
        "errors": errors_of(scored, quoter),
        "suspects": _suspects(evidence.suspects, quoter),
        "to_label_next": [brief.opening(row) for row in evidence.to_label_next],
    }
    return regroup_report_data(Computed(plain(data)), themes, evidence)


def regroup_report_data(
    data: Data, themes: Themes, evidence: Evidence | ThemeEvidence | None
) -> Data:
    """Earlier data under edited `themes`, with the drivers and gaps that were estimated for them.

    Without `evidence` the earlier drivers and gaps stay, which is right only if there are none or
    if the same topics are still reported together.
    """
    data = current_report_data(data)
    with blaming_the_file(data):
        if len(themes) != len(data["topics"]):
            raise InputError(f"The report has {len(data['topics'])} topics, not {len(themes)}.")
        changes: Data = {
            "topics": [
                earlier
                | {key: getattr(topic, key) for key in ("name", "theme", "side", "description")}
                | {"dropped": topic.dropped, "in_codebook": topic.in_codebook}
                | {"by_model": topic.named_by_language_model}
                for earlier, topic in zip(data["topics"], themes, strict=True)
            ]
        }
        labels = [label["name"] for label in data["labels"]]
    if evidence is not None:
        changes["drivers"] = drivers_data(evidence.drivers, labels)
        changes["gaps"] = gaps_data(evidence.gaps, labels)
        changes["timeline"] = timeline_data(evidence.gaps)
    data.update(plain(changes))
    return data


def _wording(target: Target) -> Data:
    """All that the page knows about the kind of target."""
    return {
        "scores": target.score_names,
        "guess": target.trivial_guess,
        "baseline": "a linear model on the TF-IDF of all words and pairs of words",
        "one_label": isinstance(target, LabelTarget) and not target.labels.multilabel,
    }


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


def _suspects(suspects: pd.DataFrame, quoter: Quoter) -> Data:
    first = suspects.head(_N_SUSPECTS).to_dict("records")
    return {
        "n": len(suspects),
        "rows": [quoter.opening(row.pop("position")) | row for row in first],
    }
