"""From a kept fit to the tables, the metrics and the report's data. No topic model is trained."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core import progress
from supertopics.core.corpus import Corpus
from supertopics.evaluation.assessment import Evidence, assess
from supertopics.jobs.documents import with_split_and_target
from supertopics.jobs.fit import Fit
from supertopics.jobs.results import Analysis, Kept
from supertopics.jobs.topics import fitted_topics, with_names, with_topic_names
from supertopics.models.columns import identifying_columns
from supertopics.report import build_report_data


def evaluate(fit: Fit, warnings: Sequence[str] = (), source: Path | None = None) -> Analysis:
    """`warnings` are those raised so far, and may grow while this works.

    `source` is the input's path, which saving must not replace.
    """
    scored, whole, themes = fit.scored, fit.whole, fit.model.themes()
    with progress.task("Evaluating"):
        evidence = assess(scored, fit.summary, themes)
        topics = fitted_topics(fit.summary, evidence, fit.examples, scored.corpus.parents)
        cautions = list(dict.fromkeys(warnings))
        about = fit.about | {"notes": [*fit.about["notes"], *cautions], "cautions": cautions}
        if whole is not None:
            about = whole.describe(about)
            evidence.metrics["label_shares"] = whole.measures.get("label_shares")
        report_data = build_report_data(
            scored,
            evidence,
            themes=themes,
            quotes=fit.quotes,
            annotate=fit.model.vectorizer.annotate,
            about=about,
            topics=topics,
        )
    model = fit.model.with_record(replace(fit.model.record(), wave=evidence.wave))
    metrics, batches = _metrics(fit, evidence, about), None if whole is None else whole.documents
    return Analysis(
        model=model,
        topics=with_names(topics, themes),
        documents=batches or _documents(fit),
        effects=with_topic_names(evidence.effects, themes),
        metrics=metrics if whole is None else whole.with_its_scores(metrics),
        summary=fit.summary,
        drivers=evidence.drivers.table,
        gaps=evidence.gaps.table,
        suspects=_suspects(evidence.suspects, scored.corpus),
        _kept=Kept(themes, report_data, evidence.theme_data, topics, batches, source),
    )


def _documents(fit: Fit) -> pd.DataFrame:
    table = fit.model.table_of(fit.scored.corpus, fit.predictions)
    return with_split_and_target(table, fit.scored.corpus, fit.scored.split)


def _suspects(found: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    rows = found["position"].to_numpy(dtype=int)
    known = pd.DataFrame(identifying_columns(corpus, rows))
    table = pd.concat([known, found.drop(columns="position").reset_index(drop=True)], axis=1)
    return table if corpus.index is None else table.set_axis(corpus.index[rows])


def _metrics(fit: Fit, evidence: Evidence, about: dict[str, Any]) -> dict[str, Any]:
    target = fit.scored.corpus.target
    metrics = {"task": target and target.task, "model": about["model"], **evidence.metrics, **about}
    metrics["notes"] = list(dict.fromkeys(about["notes"] + evidence.metrics["notes"]))
    if fit.summary.stability is not None:
        stability = float(np.mean(fit.summary.stability))
        metrics["topic_quality"] = metrics["topic_quality"] | {"stability": stability}
    return metrics
