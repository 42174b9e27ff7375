"""Report data of format 1, which had the effects of topics' shares, and no themes or drivers."""

from supertopics.evaluation.themes.segments import LEAST_PERIOD
from supertopics.report.data.plain import Data

# What that format left to the page to know. These tables are history, and never grow.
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
_TOPIC = {
    **dict.fromkeys(["theme", "side", "description", "example"], ""),
    **dict.fromkeys(["dropped", "by_model", "in_codebook"], False),
    "family": [],
}


def from_first_format(data: Data) -> Data:
    """The same data in format 2. Nothing is lost, and what it lacked is empty."""
    model, task = data["about"]["model"], data["task"]
    title, method, source = _MODELS.get(model, (model, "a topic model", ""))
    outcome = None
    if task is not None:
        outcome = dict(zip(("scores", "guess", "baseline"), _OUTCOMES[task], strict=True))
        outcome["one_label"] = task == "class"
    old = {
        key: value
        for key, value in data.items()
        if key not in ("n_tests", "n_linked", "effect_notes")
    }
    return old | {
        "version": 2,
        "about": data["about"]
        | {"model_title": title, "model_method": method, "model_source": source},
        "outcome": outcome,
        "held_out_alike": data.get("held_out_alike", False),
        "n_held_out_groups": None,
        "cautions": [],
        "unsupported_codes": [],
        "share_effects": {"n_tests": data["n_tests"], "notes": data["effect_notes"]},
        "labels": [label | {"ancestors": []} for label in data["labels"]],
        "topics": [_TOPIC | topic for topic in data["topics"]],
        "topics_table": [],
        "merges": [],
        "drivers": None,
        "gaps": {"columns": [], "notes": []},
        "timeline": data["timeline"] and _timeline(data["timeline"]),
        "suspects": {"n": 0, "rows": []},
    }


def _timeline(timeline: Data) -> Data:
    return {
        **{key: timeline[key] for key in ("names", "places", "sizes")},
        "thin": [size < LEAST_PERIOD for size in timeline["sizes"]],
        "of_mentions": False,
        "lines": [
            {"topics": [topic], "side": "", "shares": shares}
            for topic, shares in enumerate(timeline["shares"])
        ],
    }
