"""report_data.json of earlier releases, rewritten as today's.

Format 2 had notes as bare sentences. Format 1 had no themes or drivers, but the effects of the
topics' shares. Both quoted the most typical texts, and not a random sample.
"""

from typing import Any

from supertopics.core.notes import Severity
from supertopics.core.state import from_json, to_json
from supertopics.evaluation.themes.segments import LEAST_PERIOD

Json = dict[str, Any]

# What format 1 left to the page to know. These tables are history, and never grow.
_SVM = "a linear support vector machine on sublinear TF-IDF of the same words"
_OUTCOMES = {
    "class": (["accuracy", "macro_f1"], "guessing the commonest label", _SVM),
    "multilabel": (["micro_f1", "macro_f1"], "guessing the commonest labels", _SVM),
    "number": (
        ["r2", "rmse"],
        "guessing the average",
        "ridge regression on sublinear TF-IDF of the same words",
    ),
}
_MODELS = {
    "lantm": (
        "LANTM",
        "a neural topic model whose prior ties topics to labels (Chen et al. 2025)",
        "Chen, R., Chen, H., Lu, Y., Rao, Y. and Zhu, C. (2025). Supervised neural topic modeling "
        "with label alignment. Transactions of the Association for Computational Linguistics.",
    ),
    "slda": (
        "sLDA",
        "supervised latent Dirichlet allocation (McAuliffe and Blei 2007), by Gibbs sampling",
        "McAuliffe, J. and Blei, D. (2007). Supervised topic models. Advances in Neural "
        "Information Processing Systems 20.",
    ),
    "scholar": (
        "SCHOLAR",
        "a neural topic model with a classifier on its topic shares (Card et al. 2018)",
        "Card, D., Tan, C. and Smith, N. A. (2018). Neural models for documents with metadata. "
        "Proceedings of ACL, 2031–2040.",
    ),
    "etm": (
        "ETM",
        "the embedded topic model (Dieng et al. 2020), which is unsupervised",
        "Dieng, A. B., Ruiz, F. J. R. and Blei, D. M. (2020). Topic modeling in embedding spaces. "
        "Transactions of the Association for Computational Linguistics 8, 439–453.",
    ),
    "ecrtm": (
        "ECRTM",
        "an unsupervised neural topic model (Wu et al. 2023)",
        "Wu, X., Dong, X., Nguyen, T. T. and Luu, A. T. (2023). Effective neural topic modeling "
        "with embedding clustering regularization. Proceedings of ICML.",
    ),
    "prodlda": (
        "ProdLDA",
        "an unsupervised neural topic model (Srivastava and Sutton 2017)",
        "Srivastava, A. and Sutton, C. (2017). Autoencoding variational inference for topic "
        "models. ICLR.",
    ),
}


def upgraded(data: Json, version: int) -> Json:
    """From that format to today's."""
    for upgrade in (_from_format_1, _from_format_2)[max(version, 1) - 1 :]:
        data = upgrade(data)
    return data


def _entry(data: Json, path: str, kind: Any) -> Any:
    """What lies at a path such as "about/notes", which must be of this `kind`."""
    value: Any = data
    for key in path.split("/"):
        value = from_json(Json, value, path).get(key)
    return from_json(kind, value, f"/{path}")


def _from_format_1(data: Json) -> Json:
    model, task = _entry(data, "about/model", str), _entry(data, "task", str | None)
    title, method, source = _MODELS.get(model, (model, "a topic model", ""))
    outcome = None
    if task in _OUTCOMES:
        outcome = dict(zip(("scores", "guess", "baseline"), _OUTCOMES[task], strict=True))
        outcome["one_label"] = task == "class"
    timeline = None
    if data.get("timeline"):
        sizes, shares = _entry(data, "timeline/sizes", list[int]), "timeline/shares"
        timeline = data["timeline"] | {
            "thin": [size < LEAST_PERIOD for size in sizes],
            "of_mentions": False,
            "lines": [
                {"topics": [topic], "shares": line}
                for topic, line in enumerate(_entry(data, shares, list[Any]))
            ],
        }
    described = {"model_title": title, "model_method": method, "model_source": source}
    return data | {
        "about": data["about"] | described,
        "outcome": outcome,
        "cautions": [],
        "share_effects": {"notes": data.get("effect_notes")},
        "drivers": None,
        "gaps": {"columns": [], "notes": []},
        "timeline": timeline,
    }


def _from_format_2(data: Json) -> Json:
    def remarks(path: str, severity: Severity) -> Any:
        texts = _entry(data, path, list[str])
        return to_json([{"code": "", "severity": severity, "text": text} for text in texts])

    notes = remarks("about/notes", Severity.DETAIL) + remarks("metrics/notes", Severity.DETAIL)
    topics = _entry(data, "topics", list[Json])
    gap_notes = remarks("gaps/notes", Severity.NOTICE)
    new = {key: value for key, value in data.items() if key != "share_effects"} | {
        "findings": data["metrics"],
        "notes": notes,
        # Only a language model wrote descriptions then.
        "topics": [topic | {"described_by_model": True} for topic in topics],
        "cautions": remarks("cautions", Severity.CAUTION),
        "share_notes": remarks("share_notes", Severity.NOTICE),
        "gaps": data["gaps"] | {"notes": gap_notes},
        "label_errors" if data.get("labels") else "number_errors": data.get("errors"),
    }
    if data.get("labels") and data.get("errors") and data["metrics"].get("handover"):
        automation = [
            row | {"precision": row.get("estimate"), "share": 1 - _entry(row, "share", float)}
            for row in _entry(data, "metrics/handover", list[Json])
            if row.get("score") == "accuracy" and row.get("low") is not None
        ]
        new["label_errors"] = _entry(data, "errors", Json) | {"automation": automation or None}
    if drivers := _entry(data, "drivers", Json | None):
        new["drivers"] = drivers | {
            "notes": remarks("drivers/notes", Severity.NOTICE),
            "cautions": remarks("drivers/cautions", Severity.CAUTION),
        }
    else:
        new["share_effects"] = _entry(data, "share_effects", Json) | {
            "by_topic": [topic.get("effects") for topic in topics]
        }
    return new
