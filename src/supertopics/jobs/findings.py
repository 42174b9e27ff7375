"""From a kept fit to the tables, the metrics and the report's data. Nothing here trains a model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from supertopics.core import progress
from supertopics.evaluation.assessment import Evidence, assess
from supertopics.jobs.documents import with_split_and_target
from supertopics.jobs.fit import Fit
from supertopics.jobs.results import Analysis
from supertopics.jobs.topics import fitted_topics, with_themes
from supertopics.report import build_report_data


def evaluate(fit: Fit, warnings: Sequence[str] = (), source: Path | None = None) -> Analysis:
    """`warnings` are those raised so far, and may grow while this works.

    `source` is the input's path, which saving must not replace.
    """
    model, scored, whole = fit.model, fit.scored, fit.whole
    about = fit.about if whole is None else whole.describe(fit.about)
    with progress.task("Evaluating"):
        evidence = assess(scored, fit.summary)
        if whole is not None and whole.measures.get("label_shares"):
            evidence.metrics["label_shares"] = whole.measures["label_shares"]
        cautions = list(dict.fromkeys(warnings))
        about = about | {"notes": [*about["notes"], *cautions], "cautions": cautions}
        report_data = build_report_data(
            scored,
            evidence,
            themes=model.themes(),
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
    topics = with_themes(
        fitted_topics(fit.summary, fit.examples, scored.corpus.parents), model.themes()
    )
    tables = topics, documents, evidence.effects
    return Analysis(model, *tables, metrics, fit.summary, report_data, source)


def _metrics(fit: Fit, evidence: Evidence, about: dict[str, Any]) -> dict[str, Any]:
    target = fit.scored.corpus.target
    metrics = {"task": target and target.task, "model": about["model"], **evidence.metrics, **about}
    metrics["notes"] = list(dict.fromkeys(about["notes"] + evidence.metrics["notes"]))
    if fit.summary.stability is not None:
        stability = float(np.mean(fit.summary.stability))
        metrics["topic_quality"] = metrics["topic_quality"] | {"stability": stability}
    return metrics
