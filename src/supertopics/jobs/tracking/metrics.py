"""From a wave's sums to its tables and metrics.json, from which the page is drawn."""

import json
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.options import spell
from supertopics.core.targets import KINDS
from supertopics.evaluation import drift
from supertopics.evaluation.stats.regression import FINDING_LEVEL
from supertopics.evaluation.stats.totals import mean_difference
from supertopics.evaluation.themes.gaps import COLUMNS, Gaps
from supertopics.jobs.record import versions
from supertopics.jobs.tracking.subjects import NewSubjects
from supertopics.jobs.tracking.sums import WaveSums
from supertopics.models.fit_record import FitRecord
from supertopics.models.registry import entry_of
from supertopics.models.text_model import TextModel

_NO_CHANGE = dict.fromkeys(["share_against", "change", "low", "high", "p_adjusted", "clear"])


def compare_waves(record: FitRecord, sums: WaveSums, source: str) -> Gaps:
    """The changes in the themes and the outcome; empty if the model kept no totals."""
    if record.wave is None or sums.totals is None:
        return Gaps(pd.DataFrame(columns=COLUMNS), pd.DataFrame(), [])
    return record.wave.compare(
        sums.totals, by="wave", segment=source, against=_against(record, source)
    )


def tracking_metrics(
    model: TextModel,
    sums: WaveSums,
    gaps: Gaps,
    subjects: NewSubjects,
    about: dict[str, Any],
) -> dict[str, Any]:
    """`about` has the wave's `source`, `task`, `target`, `notes` and the `cautions` so far."""
    record = model.record()
    before = record.reference.errors if record.reference else None
    cautions = (
        subjects.cautions + about["cautions"] + drift.novelty_caution(sums.n_odd, sums.n_texts)
    )
    score = None
    if sums.tested:
        errors = drift.Errors.of(about["task"], drift.Tested(*sums.tested.columns))
        leaning = drift.bias_caution(errors, before, sums.labels)
        cautions = leaning + drift.error_caution(errors, before) + cautions
        name = KINDS[about["task"]].score_names[0]
        score = {"name": name, "value": errors.score, "before": before and before.score}
    metrics = about | {
        "against": _against(record, about["source"]),
        "model": entry_of(model.estimator).name,
        "read": {
            "rows": sums.n_rows,
            "with_text": sums.n_texts,
            "labelled": sums.n_labelled,
            "fitted_texts": record.wave and record.wave.totals.mentions.n,
        },
        "trusted": not cautions,
        "cautions": cautions,
        "notes": list(dict.fromkeys([*about["notes"], *gaps.notes, *_limits(record)])),
        "new_topics": subjects.records,
        "themes": _themes(record, sums, gaps),
        "gaps": gaps.table.to_dict("records"),
        "comparisons": gaps.comparisons.to_dict("records"),
        "predictions": _predictions(record, sums),
        "score": score,
        "versions": versions(model.estimator),
    }
    return _plain(metrics)


def _against(record: FitRecord, source: str) -> str:
    return record.source if record.source not in ("", source) else "the fitted corpus"


def _limits(record: FitRecord) -> list[str]:
    if record.wave is not None and record.reference is not None:
        return []
    return [
        "This model keeps no totals of the corpus that it was fitted on, as those of earlier "
        "releases don't. The wave is coded, and searched for words that the model lacks, and "
        f"with {spell('target')} its predictions are tested. To see what rose and fell, what "
        "moved the outcome, and subjects made of known words, fit the model again."
    ]


def _themes(record: FitRecord, sums: WaveSums, gaps: Gaps) -> list[dict[str, Any]]:
    """Those that clearly changed come first, by the size of the change."""
    if record.wave is None or sums.totals is None:
        shares = zip(sums.groups, sums.mentions / sums.n_texts, strict=True)
        found = [group._asdict() | {"share": share} | _NO_CHANGE for group, share in shares]
        return sorted(found, key=lambda theme: -theme["share"])
    now, before = sums.totals.mentions, record.wave.totals.mentions
    change = mean_difference(now, before, binary=True)
    tested = gaps.table.groupby(["theme", "side"])["p_adjusted"].first()
    p_values = np.array([tested.get((g.theme, g.side), np.nan) for g in record.wave.groups])
    table = pd.DataFrame(record.wave.groups, columns=["theme", "side", "topics"]).assign(
        share=now.mean,
        share_against=before.mean,
        change=change.estimate,
        low=change.estimate - change.margin,
        high=change.estimate + change.margin,
        p_adjusted=p_values,
        clear=p_values < FINDING_LEVEL,
    )
    return list(
        table.iloc[np.lexsort([-table["change"].abs(), ~table["clear"]])].to_dict("records")
    )


def _predictions(record: FitRecord, sums: WaveSums) -> list[dict[str, Any]]:
    if sums.predicted is None:
        return []
    table = pd.DataFrame({"label": sums.labels, "predicted": sums.predicted / sums.n_texts})
    before = record.reference and record.reference.predicted
    actual = sums.actual / sums.n_labelled if sums.n_labelled else None
    return list(table.assign(predicted_before=before, actual=actual).to_dict("records"))


def _plain(metrics: dict[str, Any]) -> dict[str, Any]:
    """As JSON reads it back, with None for NaN."""
    written = json.dumps(metrics, default=lambda value: value.tolist())
    plain: dict[str, Any] = json.loads(written, parse_constant=lambda _: None)
    return plain
