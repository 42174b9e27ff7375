"""Passage topics as scikit-learn estimators on raw texts."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import sklearn
from sklearn.base import RegressorMixin
from sklearn.utils.validation import column_or_1d

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.labels import Labels
from supertopics.core.state import SavedState, State
from supertopics.models.base import TopicClassifier
from supertopics.models.checks import check_length
from supertopics.models.passages.base import PassageModel
from supertopics.models.passages.label_prior import LabelPrior
from supertopics.models.passages.label_response import LabelResponse
from supertopics.models.passages.number_response import NumberResponse
from supertopics.models.passages.topics import Topics
from supertopics.models.passages.training import (
    Trained,
    Training,
    train_labels,
    train_number,
    train_topics,
)

_NO_LABELLED_TEXT = "No document has both a text and a target, so there is nothing to learn from."


class PassageRegressor(RegressorMixin, PassageModel):  # type: ignore[misc]
    """Topics of sentences and clauses that predict a number.

    A theme is a subject. Where the outcome calls for it, it is two topics: a lower and a higher
    side.

    Parameters
    ----------
    n_topics : K, counting each side; None follows from the corpus's size
    encoder : a hub name, a folder, or an object whose `encode` turns a list of texts into an
        array. None is Xenova/all-MiniLM-L6-v2, for English, which is downloaded on first use
    codebook : each theme's name and description. They come first, and the rest are discovered
    n_runs : how many runs the consensus is taken from; None is 10, or fewer with many topics
    n_jobs : threads for encoding; None uses every core. It never changes the result
    scheduler : a Dask scheduler's address, or a client, to encode on
    cache_dir : where embeddings are kept between fits. It is as private as the texts
    random_state : a seed

    Attributes
    ----------
    topic_word_, vocabulary_ : (topics, words) and (words,)
    topic_subjects_ : (topics,) the number of each topic's theme
    topic_sides_ : (topics,) "lower", "higher", or "" for a whole theme
    topic_agreement_ : (topics,) from 0 to 1, the overlap of its passages with single runs'
    topic_codes_ : (topics,) the codebook's name, or ""
    unsupported_codes_ : the codebook's themes that the texts don't speak of
    coef_ : (topics,) the prediction for a text that lies wholly in one topic

    Examples
    --------
    >>> subjects = ["The food", "Our meal", "The soup", "The waiter", "Our waitress", "The staff"]
    >>> verdicts = {"wonderful": 5, "very good": 4, "rather poor": 2, "terrible": 1}
    >>> reviews = [f"{subject} was {verdict}." for subject in subjects for verdict in verdicts]
    >>> model = PassageRegressor(4, random_state=0).fit(reviews, [*verdicts.values()] * 6)
    >>> model.topic_sides_.tolist()
    ['lower', 'higher', 'lower', 'higher']
    >>> (model.predict(["Excellent pasta!", "An awful host."]) > 3).tolist()
    [True, False]
    """

    @property
    def coef_(self) -> Array:
        """(topics,) the prediction for a text that lies wholly in one topic."""
        assert isinstance(self._model.response, NumberResponse)
        return self._model.response.coefficients

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to raw texts. None or NaN in `y` marks a text without a target.

        Training folds keep `groups` whole or, if they are datetime64, periods.
        """
        return self._fit_texts(X, y, groups)

    def predict(self, X: Any) -> Array:
        """(texts,) in the target's units."""
        return np.asarray(self._predict(X).output)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on the rows that have a target."""
        predictions, numbers = self.predict(X), _as_numbers(y)
        check_length("y", len(numbers), len(predictions))
        known = ~np.isnan(numbers)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(
            sklearn.metrics.r2_score(numbers[known], predictions[known], sample_weight=weights)
        )

    def _check_target(self, y: Any, has_passages: Array) -> Array:
        _require_target(self, y)
        numbers = _as_numbers(y)
        check_length("y", len(numbers), len(has_passages))
        if np.isnan(numbers[has_passages]).all():
            raise InputError(_NO_LABELLED_TEXT)
        return np.asarray(numbers[has_passages])

    def _train(self, training: Training, target: Array) -> Trained:
        return train_number(training, target)

    def _import_response(self, state: SavedState, topics: Topics) -> NumberResponse:
        return NumberResponse.from_state(state.section("response"), len(topics))


class PassageClassifier(TopicClassifier, PassageModel):
    """Topics of sentences and clauses that predict one label, or several.

    A label shifts its text's prior over the themes. With two classes, a theme's "higher" side
    is the one that goes with the second of `classes_`.

    Parameters
    ----------
    parents : each label's ancestors, nearest first. Siblings then share themes and weights

    The other parameters, and the topics' attributes, are those of `PassageRegressor`.

    Attributes
    ----------
    classes_ : (labels,)
    label_topic_ : (labels, topics) the part of each topic's passages whose text has each label
    thresholds_ : (labels,) for several labels, the probability from which each applies

    Examples
    --------
    >>> tickets = ["I was charged twice.", "Please refund my payment.", "My parcel is late.",
    ...            "The courier lost my box.", "I can't log in.", "Reset my password."] * 3
    >>> teams = ["billing", "billing", "delivery", "delivery", "account", "account"] * 3
    >>> model = PassageClassifier(3, random_state=0).fit(tickets, teams)
    >>> model.predict(["Where is my package?"]).tolist()
    ['delivery']
    """

    def __init__(
        self,
        n_topics: int | None = None,
        *,
        encoder: Any = None,
        codebook: Mapping[str, str] | None = None,
        parents: Mapping[Any, Sequence[Any]] | None = None,
        n_runs: int | None = None,
        n_jobs: int | None = None,
        scheduler: Any = None,
        cache_dir: Any = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_topics,
            encoder=encoder,
            codebook=codebook,
            n_runs=n_runs,
            n_jobs=n_jobs,
            scheduler=scheduler,
            cache_dir=cache_dir,
            random_state=random_state,
        )
        self.parents = parents

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to raw texts and labels, lists of labels or an indicator matrix.

        None or NaN in `y` marks an unlabelled text. Validation keeps `groups` whole or, if they
        are datetime64, uses the latest rows.
        """
        return self._fit_texts(X, y, groups)

    def _check_target(self, y: Any, has_passages: Array) -> tuple[Labels, LabelPrior]:
        _require_target(self, y)
        labels = self._check_labels(y, len(has_passages)).take(has_passages)
        if not labels.indicator.any():
            raise InputError(_NO_LABELLED_TEXT)
        return labels, LabelPrior.of(labels.classes, self.parents)

    def _train(self, training: Training, target: tuple[Labels, LabelPrior]) -> Trained:
        trained = train_labels(training, *target)
        assert isinstance(trained.model.response, LabelResponse) and trained.thresholds is not None
        self.label_topic_ = trained.model.response.vote.rates
        if self.is_multilabel():
            self.thresholds_ = trained.thresholds
        return trained

    def export_state(self) -> State:
        """With the labels."""
        return super().export_state() | {"labels": self._export_labels()}

    def _import_response(self, state: SavedState, topics: Topics) -> LabelResponse:
        self._import_labels(state.section("labels"), len(topics))
        n_dimensions = len(topics.space.centre)
        return LabelResponse.from_state(state.section("response"), n_dimensions, self.label_topic_)


class PassageTopics(PassageModel):
    """Topics of sentences and clauses, without a target. Each is a whole theme.

    The parameters, and the topics' attributes, are those of `PassageRegressor`.

    Examples
    --------
    >>> notes = ["The soup was cold.", "The steak was tough.", "Parking is hard to find.",
    ...          "The car park was full."] * 3
    >>> model = PassageTopics(2, random_state=0).fit(notes)
    >>> soup, car = model.transform(["Cold soup.", "Nowhere to park."]).argmax(axis=1)
    >>> bool(soup != car)
    True
    """

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Fit to raw texts. `y` and `groups` are ignored."""
        return self._fit_texts(X, None, None)

    def _check_target(self, y: Any, has_passages: Array) -> None:
        return None

    def _train(self, training: Training, target: None) -> Trained:
        return train_topics(training)

    def _import_response(self, state: SavedState, topics: Topics) -> None:
        return None


def _require_target(model: PassageModel, y: Any) -> None:
    if y is None:
        raise InputError(
            f"{type(model).__name__} requires y to be passed, but the target y is None. For "
            "topics without one, use PassageTopics."
        )


def _as_numbers(y: Any) -> Array:
    values = pd.Series(column_or_1d(np.asarray(y), warn=True))
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if len(wrong := values[values.notna() & ~np.isfinite(numbers)]):
        raise InputError(
            f"y must hold finite numbers, with None or NaN for a missing one, but holds "
            f"{wrong.tolist()[0]!r}. For labels, use PassageClassifier."
        )
    return np.asarray(numbers)
