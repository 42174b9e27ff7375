"""An entry for each model. Its estimators are imported only when they are asked for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

from supertopics.core.errors import install_command

if TYPE_CHECKING:
    from supertopics.models.base import TopicModel


@dataclass(frozen=True)
class Extra:
    """An optional install. `obstacle` gives a clause on why it can't be used here, or None."""

    name: str
    obstacle: Callable[[], str | None]


@dataclass(frozen=True)
class ModelEntry:
    """
    Attributes
    ----------
    name : in `--model` and metrics.json
    title, method, citation : for the report
    module : where its estimators are
    estimators : a class's name for each family of target that it fits; under None, for no target
    engine : the package whose version bears on its results
    options : those that only some models have, and that this one has
    defaults : parameters that a job sets when it makes the estimator itself
    automatic : whether `auto` may choose it when no option asks for it
    for_short_texts : whether `auto` prefers it for reviews, tickets and answers, or for the rest
    reads_on_workers : whether it can be fitted to rows that stay on a cluster
    counts_words : whether it is lost without known words
    """

    name: str
    title: str
    method: str
    citation: str
    module: str
    estimators: Mapping[str | None, str]
    engine: str = "numpy"
    extra: Extra | None = None
    options: tuple[str, ...] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict)
    automatic: bool = False
    for_short_texts: bool = False
    reads_on_workers: bool = False
    counts_words: bool = True

    def estimator_class(self, name: str) -> "type[TopicModel]":
        kind: type[TopicModel] = getattr(import_module(self.module), name)
        return kind

    def obstacle(self) -> str | None:
        """Why it can't be fitted here, if so."""
        return None if self.extra is None else self.extra.obstacle()

    def remedy(self) -> str:
        return (
            ""
            if self.extra is None
            else f"For {self.title}, run {install_command(self.extra.name)}."
        )


def _pytorch_obstacle() -> str | None:
    from supertopics.models.neural.pytorch import pytorch_obstacle

    return pytorch_obstacle()


def _for_labels(estimator: str) -> dict[str | None, str]:
    return {"class": estimator, "multilabel": estimator}


_NEURAL: dict[str, Any] = {
    "module": "supertopics.models.neural",
    "engine": "torch",
    "extra": Extra("neural", _pytorch_obstacle),
    "options": ("word_vectors",),
}
# `auto` takes the first that suits the target, the options and the texts' length.
_ENTRIES = (
    ModelEntry(
        "lantm",
        "LANTM",
        "a neural topic model whose prior ties topics to labels (Chen et al. 2025)",
        "Chen, R., Chen, H., Lu, Y., Rao, Y. and Zhu, C. (2025). Supervised neural topic modeling "
        "with label alignment. Transactions of the Association for Computational Linguistics.",
        estimators=_for_labels("LANTM"),
        automatic=True,
        **_NEURAL,
    ),
    ModelEntry(
        "slda",
        "sLDA",
        "supervised latent Dirichlet allocation (McAuliffe and Blei 2007), by Gibbs sampling",
        "McAuliffe, J. and Blei, D. (2007). Supervised topic models. Advances in Neural "
        "Information Processing Systems 20.",
        "supertopics.models.gibbs",
        _for_labels("SLDAClassifier") | {"number": "SLDARegressor"},
        engine="numba",
        options=("shards", "combine", "scheduler"),
        # People read these topics, and under Eq. 3 the same common words lead most of them.
        defaults={"exclusivity": 1.0},
        automatic=True,
        reads_on_workers=True,
    ),
    ModelEntry(
        "passages",
        "passage topics",
        "a codebook that is drafted from the sentences and clauses of the texts, and a coder on "
        "their embeddings",
        "Reimers, N. and Gurevych, I. (2019). Sentence-BERT: sentence embeddings using Siamese "
        "BERT-networks. Proceedings of EMNLP, 3982–3992.",
        "supertopics.models.passages",
        _for_labels("PassageClassifier") | {"number": "PassageRegressor", None: "PassageTopics"},
        engine="onnxruntime",
        options=("encoder", "scheduler"),
        automatic=True,
        for_short_texts=True,
        counts_words=False,
    ),
    ModelEntry(
        "scholar",
        "SCHOLAR",
        "a neural topic model with a classifier on its topic shares (Card et al. 2018)",
        "Card, D., Tan, C. and Smith, N. A. (2018). Neural models for documents with metadata. "
        "Proceedings of ACL, 2031–2040.",
        estimators=_for_labels("SCHOLAR"),
        **_NEURAL,
    ),
    ModelEntry(
        "etm",
        "ETM",
        "the embedded topic model (Dieng et al. 2020), which is unsupervised",
        "Dieng, A. B., Ruiz, F. J. R. and Blei, D. M. (2020). Topic modeling in embedding spaces. "
        "Transactions of the Association for Computational Linguistics 8, 439–453.",
        estimators={None: "ETM"},
        **_NEURAL,
    ),
    ModelEntry(
        "ecrtm",
        "ECRTM",
        "an unsupervised neural topic model (Wu et al. 2023)",
        "Wu, X., Dong, X., Nguyen, T. T. and Luu, A. T. (2023). Effective neural topic modeling "
        "with embedding clustering regularization. Proceedings of ICML.",
        estimators={None: "ECRTM"},
        **_NEURAL,
    ),
    ModelEntry(
        "prodlda",
        "ProdLDA",
        "an unsupervised neural topic model (Srivastava and Sutton 2017)",
        "Srivastava, A. and Sutton, C. (2017). Autoencoding variational inference for topic "
        "models. ICLR.",
        estimators={None: "ProdLDA"},
        **_NEURAL,
    ),
)
MODELS = {entry.name: entry for entry in _ENTRIES}


def estimator_names() -> list[str]:
    return list(dict.fromkeys(n for entry in MODELS.values() for n in entry.estimators.values()))


def estimator_class(name: str) -> "type[TopicModel] | None":
    owners = (entry for entry in MODELS.values() if name in entry.estimators.values())
    return next((entry.estimator_class(name) for entry in owners), None)


def entry_of(estimator: "TopicModel") -> ModelEntry:
    """A user's subclass goes by its parent's entry."""
    kinds = [kind.__name__ for kind in type(estimator).__mro__]
    owners = (e for kind in kinds for e in MODELS.values() if kind in e.estimators.values())
    own = ModelEntry(kinds[0], kinds[0], "a model of your own", "", "", {})
    return next(owners, own)
