"""From a kept fit to the tables, the metrics and the report's data. Nothing here trains a model."""

from pathlib import Path
from typing import Any

import numpy as np

from supertopics.core import progress
from supertopics.core.themes import Themes
from supertopics.evaluation.assessment import Evidence, assess
from supertopics.jobs.documents import with_split_and_target
from supertopics.jobs.fit import Fit
from supertopics.jobs.results import Analysis
from supertopics.report import build_report_data
from supertopics.text.naming import topics_table


def evaluate(fit: Fit, source: Path | None = None) -> Analysis:
    """`source` is the input's path, which saving must not replace."""
    model, scored, whole = fit.model, fit.scored, fit.whole
    about = fit.about if whole is None else whole.describe(fit.about)
    with progress.task("Evaluating"):
        evidence = assess(scored, fit.summary)
        if whole is not None and whole.label_shares is not None:
            evidence.metrics["label_shares"] = whole.label_shares
        report_data = build_report_data(
            scored,
            evidence,
            themes=Themes.of_names(model.topic_names),
            quotes=fit.quotes,
            annotate=model.vectorizer.annotate,
            about=about,
        )
    metrics = _metrics(fit, evidence, about)
    if whole is None:
        table = model.table_of(scored.corpus, fit.predictions)
        documents: Any = with_split_and_target(table, scored.corpus, scored.split)
    else:
        documents, metrics = whole.documents, whole.with_its_scores(metrics)
    topics = topics_table(fit.summary, model.topic_names)
    tables = topics, documents, evidence.effects
    return Analysis(model, *tables, metrics, fit.summary, report_data, source)


def _metrics(fit: Fit, evidence: Evidence, about: dict[str, Any]) -> dict[str, Any]:
    target = fit.scored.corpus.target
    metrics = {"task": target and target.task, "model": about["model"], **evidence.metrics, **about}
    metrics["notes"] = about["notes"] + evidence.metrics["notes"]
    if fit.summary.stability is not None:
        stability = float(np.mean(fit.summary.stability))
        metrics["topic_quality"] = metrics["topic_quality"] | {"stability": stability}
    return metrics
