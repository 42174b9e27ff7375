"""What every topic model has in common, whichever engine fits it."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from supertopics.core.arrays import Array, Counts
from supertopics.core.codebook import Definition
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.internal import internal
from supertopics.core.labels import (
    LINKS,
    LabelForm,
    Labels,
    Link,
    Task,
    as_label_array,
    decode_labels,
    encode_labels,
)
from supertopics.core.notes import Note, notice
from supertopics.core.predictions import AssignedPassages, Predictions
from supertopics.core.state import PickledAsState, SavedState, State
from supertopics.models.checks import MAX_TOPICS, check_length
from supertopics.text import Vectorizer

# These say how one machine shared out the work. They are no part of a model, and are not saved.
LOCAL_PARAMETERS = ("n_jobs", "scheduler", "checkpoint_dir", "cache_dir")
NO_LABELS = (
    "No document has a target. For topics without one, use an unsupervised model: "
    "ETM, ECRTM or ProdLDA."
)


@dataclass(frozen=True)
class Contributions:
    """One document's score, in parts that add up to it: baseline + topics + direct.

    Attributes
    ----------
    baseline : the part that depends on no word
    topics : (topics,) what each topic adds
    words : (distinct words,) the document's columns in the counts
    word_topics : (distinct words, topics) expected tokens of each word in each topic
    direct : what each word, and then each of `other_terms`, adds without passing through a topic
    other_terms : the text's words and pairs outside the vocabulary, with their counts
    """

    baseline: float
    topics: Array
    words: Array
    word_topics: Array
    direct: Array
    other_terms: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Offers:
    """What a fitted model has besides `topic_word_`. It offers a field by setting the attribute of
    that name with a trailing underscore, and what it lacks is None or empty.

    Attributes
    ----------
    classes, label_topic, label_shares : (labels,), (labels, topics) and (labels,)
    coef : (topics,) the number that is predicted for a text wholly in one topic
    topic_vectors, label_vectors : embeddings in one space
    topic_codes, topic_sides : (topics,) the codebook's name, and "higher" or "lower"; else ""
    topic_subjects : (topics,) equal for the sides of one theme
    topic_sentiments : (topics,) "praise", "complaint" or "neutral"; "" for a whole theme
    definitions : the themes that the model has named itself, as `topic_subjects` numbers them
    questions : the sentiment that each text column asks for, if the model reads texts by them
    blind_to_target : whether no target had a part in any text's mentions
    unsupported_codes : the codebook's themes that the texts don't speak of
    topic_agreement, validation_stability : (topics,) between single runs, and between two halves
    validation_strangeness : novelty scores of training texts, by models that had not seen them
    """

    topic_codes: Sequence[str]
    topic_sides: Sequence[str]
    classes: Array | None = None
    label_topic: Array | None = None
    label_shares: Array | None = None
    coef: Array | None = None
    topic_vectors: Array | None = None
    label_vectors: Array | None = None
    topic_subjects: Array | None = None
    topic_sentiments: Sequence[str] | None = None
    definitions: Sequence[Definition] | None = None
    questions: Mapping[str, str] = field(default_factory=dict)
    blind_to_target: bool = False
    unsupported_codes: Sequence[str] = ()
    topic_agreement: Array | None = None
    validation_stability: Array | None = None
    validation_strangeness: Array | None = None


def question_notes(offers: Offers) -> list[Note]:
    wording = "Took the answers to {name:shown} for {kind}, unless they plainly say otherwise."
    return [
        notice("question", wording, name=name, kind="praise" if lean == "praise" else "complaints")
        for name, lean in offers.questions.items()
        if lean != "neutral"
    ]


class Assessed(NamedTuple):
    """What a fitted model says of some rows, by its topics `alone` of some, and of passages."""

    said: Predictions
    alone: Predictions | None
    passages: AssignedPassages | None


@dataclass(frozen=True)
class Lesson:
    """All that the user has told a coder since its fit.

    Attributes
    ----------
    reworded : new definitions, by any topic of their themes
    added : each new theme, and the sentiments of its topics. One without a name codes nothing
    rows, folds : (checks,) the checked rows, and the fold in which each is coded unseen
    known : (checks, topics) the topics that each check speaks of
    marks : a check's place, and topics of which its text has at least one. It lacks the rest
    """

    reworded: Mapping[int, Definition]
    added: Sequence[tuple[Definition, Sequence[str]]]
    rows: Array
    folds: Array
    known: Array
    marks: Sequence[tuple[int, Sequence[int]]]


@dataclass(frozen=True)
class Taught:
    """A model that has had a `Lesson`, and what it says of the corpus.

    Attributes
    ----------
    shares : (rows, topics)
    unseen : (checks, topics) mentions, by coders that didn't learn from the check in question
    scores : (the checked rows' passages, topics) how well each fits
    """

    estimator: "TopicModel"
    shares: Array
    passages: AssignedPassages
    unseen: Array
    scores: Array


class Teachable(ABC):
    """A model that may code by definitions, which the user can change and correct."""

    @internal
    @abstractmethod
    def learns(self) -> bool:
        """Whether this fit does."""

    @internal
    def can_code_on_threads(self) -> bool:
        """Whether several may `prepare` rows at once."""
        return True

    @internal
    @abstractmethod
    def taught(self, corpus: Corpus, lesson: Lesson) -> Taught:
        """From the fit, whatever was taught since. The outcome's predictions stay as they are."""

    @internal
    @abstractmethod
    def topics_for(self, corpus: Corpus, definition: Definition) -> list[tuple[str, str]]:
        """The sentiment and side of each topic that a new theme calls for."""

    @internal
    @abstractmethod
    def words_for(self, examples: Corpus) -> list[str]:
        """Those that say what some passages are about."""

    @internal
    @abstractmethod
    def closeness(self, corpus: Corpus, query: str) -> Array:
        """(passages,) higher for those that are about `query`, on the coder's scale; 0 if far."""

    @internal
    @abstractmethod
    def suggest(self, corpus: Corpus, n: int) -> list[tuple[Definition, Array]]:
        """Up to `n` themes for passages that have none, with their places, the largest first."""

    @internal
    @abstractmethod
    def new_themes(
        self, corpus: Corpus, words: Set[str]
    ) -> list[tuple[Definition, AssignedPassages]]:
        """Drafted from these `words` of a later wave, each with the passages that it would have."""

    @internal
    @abstractmethod
    def keep_parents(self, parents: Mapping[str, str]) -> None:
        """Before a fit: those of the codebook's themes, whose names no drafted theme may take."""

    @internal
    @abstractmethod
    def keep_better(self, better: str | None) -> None:
        """Before a fit: the outcome's good end, "high" or "low", if the user has said."""

    @internal
    @abstractmethod
    def keep_topics(self, topics: Sequence[tuple[Definition, str]]) -> None:
        """Before a fit: draft nothing, and start with topics of these themes and sentiments."""


class TopicModel(PickledAsState, TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A scikit-learn transformer from documents to topic shares.

    The jobs call only its internal methods, which take a `Corpus`. As they stand here they serve
    a model of word counts, which supplies `fit` and `_infer`. A model that reads something else
    overrides them, and `_predict`.
    """

    # For the report.
    mention_rule: ClassVar[str] = (
        "A text mentions a topic if one of its sentences or clauses is assigned to it."
    )
    n_topics: int | None
    random_state: Any
    topic_word_: Array
    _settings: dict[str, Any]

    def transform(self, X: Any) -> Array:
        """Topic shares, (documents, topics). Rows sum to 1 and never depend on a target."""
        return self._predict(X).shares

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Array:
        """Fit, then give the shares that `transform` would: a document's target is not used."""
        return self.fit(X, y, **fit_params).transform(X)  # type: ignore[no-any-return]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """`topic_0`, `topic_1` and so on."""
        check_is_fitted(self)
        if input_features is not None:
            if len(input_features) != self.n_features_in_:
                raise InputError(
                    f"input_features should have length equal to the number of words "
                    f"({self.n_features_in_}), got {len(input_features)}."
                )
            if not np.array_equal(
                getattr(self, "feature_names_in_", input_features), input_features
            ):
                raise InputError("input_features is not equal to feature_names_in_.")
        return np.array([f"topic_{k}" for k in range(len(self.topic_word_))], dtype=object)

    @internal
    def prepare(self, corpus: Corpus, vectorizer: Vectorizer) -> Corpus:
        """Add what the model reads besides counts. It learns nothing, so all rows may be given."""
        return corpus

    @internal
    def fit_corpus(self, corpus: Corpus, vectorizer: Vectorizer) -> Self:
        """Fit to prepared training rows, whose counts `vectorizer` made."""
        values = None if corpus.target is None else corpus.target.values
        return self.fit(corpus.counts, values, groups=corpus.split_keys)  # type: ignore[no-any-return]

    @internal
    def fit_questions(self, corpus: Corpus) -> None:
        """After a fit to rows on a cluster: what only a prepared sample of them can teach."""

    @internal
    def infer(self, corpus: Corpus) -> Predictions:
        """All that the model says about one or more prepared rows, without their targets."""
        return self._decided(self._predict(corpus.counts))

    @internal
    def infer_from_topics(self, corpus: Corpus) -> Predictions | None:
        """What the topics alone say, or None if `infer` uses nothing else."""
        said = self._infer_from_topics(self._check_counts(corpus.counts))
        return said and self._decided(said)

    @internal
    def contributions(self, corpus: Corpus, output: int) -> Contributions:
        """Take apart one row's predicted number, or its logit for the label at `output`."""
        return self._contributions(self._check_counts(corpus.counts), output)

    @internal
    def assign_passages(self, corpus: Corpus, output: int | None = None) -> AssignedPassages | None:
        """The passages of prepared rows, if they have texts.

        Contributions are to the label at `output`, or else to each row's likeliest.
        """
        return None

    @internal
    def assess(self, corpus: Corpus, tested: Array) -> Assessed | None:
        """`infer`, `infer_from_topics` and `assign_passages`, if they cost less together."""
        return None

    @internal
    def offers(self) -> Offers:
        """The fitted attributes that a job can make use of."""
        offered: State = dict.fromkeys(("topic_codes", "topic_sides"), [""] * len(self.topic_word_))
        own = {entry.name: getattr(self, f"{entry.name}_", None) for entry in fields(Offers)}
        return Offers(**offered | {name: value for name, value in own.items() if value is not None})

    @internal
    def fitted_settings(self) -> dict[str, Any]:
        """What the fit really used, for metrics.json."""
        return self._settings

    def _is_fitted(self) -> bool:
        return "topic_word_" in vars(self)

    def _predict(self, X: Any) -> Predictions:
        """For the public methods, from what the user gave."""
        return self._infer(self._check_counts(X))

    def _decided(self, said: Predictions) -> Predictions:
        return said

    def _infer(self, counts: Counts) -> Predictions:
        """Shares and outputs in one pass over checked counts."""
        raise NotImplementedError

    def _infer_from_topics(self, counts: Counts) -> Predictions | None:
        return None

    def _contributions(self, counts: Counts, output: int) -> Contributions:
        raise InputError(f"{type(self).__name__} is unsupervised, so it predicts nothing.")

    @internal
    @abstractmethod
    def export_state(self) -> State:
        """Everything fitted. `storage` saves the parameters and `n_features_in_` itself."""

    @internal
    @abstractmethod
    def import_state(self, state: SavedState) -> None:
        """The inverse of `export_state`, which checks every shape."""

    def _check_counts(self, X: Any, *, fitting: bool = False) -> Counts:
        """A float64 CSR matrix with sorted, distinct, non-zero entries; `X` is left as it is."""
        if not fitting:
            check_is_fitted(self, "topic_word_")
        if isinstance(X, list | tuple) and X and isinstance(X[0], str):
            raise InputError(
                f"{type(self).__name__} takes word counts, not raw texts. "
                "Count them with Vectorizer first, or use supertopics.analyze."
            )
        checked = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=fitting)
        check_non_negative(checked, type(self).__name__)
        shared = sparse.issparse(X) and X.format == "csr" and X.dtype == np.float64
        counts = sparse.csr_matrix(checked, copy=shared)
        counts.check_format(full_check=True)
        counts.sum_duplicates()
        counts.eliminate_zeros()
        if fitting and counts.nnz == 0:
            raise InputError("Every document is empty: there is no usable text to fit.")
        return counts

    def _draw_seed(self) -> int:
        """The one number that all of a fit's randomness follows from."""
        if self.random_state is None:
            return int(np.random.default_rng().integers(2**31))
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags


class TopicClassifier(ClassifierMixin, TopicModel):  # type: ignore[misc]
    """A topic model that predicts one label, or several, for each document."""

    classes_: Array
    label_topic_: Array
    # Set for several labels only: a label applies from this probability on.
    thresholds_: Array
    _label_form: LabelForm

    def predict_proba(self, X: Any) -> Array:
        """(documents, labels). Rows sum to 1, unless several labels may apply at once."""
        probabilities = self._predict(X).output
        assert probabilities is not None
        return probabilities

    def predict(self, X: Any) -> Array:
        """Labels, in the form that `fit` was given."""
        chosen = self.decide(self.predict_proba(X))
        return decode_labels(chosen, self.classes_, self._label_form)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the labelled rows. With several labels, the whole set must be right."""
        truth = encode_labels(y)
        chosen = self.decide(self.predict_proba(X))
        ours = truth.classes if truth.form == "indicator" else self.classes_
        right = [
            set(ours[predicted].tolist()) == set(truth.classes[actual].tolist())
            for predicted, actual in zip(chosen, truth.indicator, strict=True)
        ]
        weights = truth.labelled * (1.0 if sample_weight is None else np.asarray(sample_weight))
        return float(np.average(right, weights=weights))

    @internal
    def decide(self, probabilities: Array) -> Array:
        """The (documents, labels) indicator of the predicted labels."""
        return self.link().decide(probabilities, getattr(self, "thresholds_", None))

    @internal
    def link(self) -> Link:
        """Whether one label applies to a document or any number, with all that follows."""
        return LINKS[self._label_form]

    @internal
    def task(self) -> Task:
        return self.link().task

    def _decided(self, said: Predictions) -> Predictions:
        assert said.output is not None
        return said if said.chosen is not None else replace(said, chosen=self.decide(said.output))

    def _check_labels(self, y: Any, n_documents: int) -> Labels:
        """Encode the training labels, and remember `classes_` and their form."""
        require_target(self, y)
        labels = encode_labels(y)
        check_length("y", len(labels.labelled), n_documents)
        if not labels.indicator.any():
            raise InputError(NO_LABELS)
        if len(labels.classes) < 2 and labels.link.exclusive:
            raise InputError(
                f"The labelled documents have only one class ({labels.classes.tolist()[0]!r}), "
                "so there is nothing to tell apart. At least two classes are needed."
            )
        self.classes_, self._label_form = labels.classes, labels.form
        for stale in ("thresholds_", "_thresholds"):
            self.__dict__.pop(stale, None)
        return labels

    def _keep_thresholds(self, thresholds: Array | None) -> None:
        if thresholds is not None:
            self.thresholds_ = thresholds

    def _export_labels(self) -> State:
        return {
            "classes": self.classes_.tolist(),
            "form": self._label_form,
            "label_topic": self.label_topic_,
            "thresholds": getattr(self, "thresholds_", None),
        }

    def _import_labels(self, state: SavedState, n_topics: int) -> None:
        classes = state.value("classes", list)
        if not classes or not all(
            isinstance(label, Hashable) and label is not None for label in classes
        ):
            raise state.damaged("classes", "is not a list of labels")
        form: Any = state.value("form", str)
        if form not in LINKS:
            raise state.damaged("form", f"is {form!r}")
        self.classes_, self._label_form = as_label_array(classes), form
        self.label_topic_ = state.array("label_topic", (len(classes), n_topics), low=0)
        if not self.link().exclusive:
            self.thresholds_ = state.array("thresholds", (len(classes),), low=0, high=1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        # scikit-learn measures accuracy on points in the plane, which are not word counts.
        tags.classifier_tags.poor_score = True
        return tags


def default_n_topics(n_documents: int, n_labels: int = 0) -> int:
    """Grows with the corpus up to 50, and gives each label two topics while that stays modest."""
    by_size = int(np.clip(round(np.sqrt(n_documents) / 2), 4, 50))
    return min(max(by_size, min(2 * n_labels, 50), n_labels), MAX_TOPICS)


def require_target(model: TopicModel, y: Any) -> None:
    if y is None:
        raise InputError(
            f"{type(model).__name__} requires y to be passed, but the target y is None. {NO_LABELS}"
        )


def check_groups(groups: Any, n_documents: int) -> Array | None:
    """Group names, or datetime64 values to validate on later rows."""
    if groups is None:
        return None
    checked: Array = np.asarray(groups)
    if checked.dtype == object and pd.api.types.infer_dtype(checked) in ("date", "datetime"):
        checked = pd.to_datetime(checked, utc=True).tz_localize(None).to_numpy()
    check_length("groups", len(checked), n_documents)
    return checked
