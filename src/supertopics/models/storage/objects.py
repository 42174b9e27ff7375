"""A fitted estimator or vectorizer to and from the state that a model file holds."""

import inspect
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from supertopics.core.errors import InputError
from supertopics.core.state import SavedState, State
from supertopics.models.base import LOCAL_PARAMETERS, TopicModel
from supertopics.models.label_hierarchy import lineages, saved_parents
from supertopics.models.registry import entry_of, estimator_class, estimator_names
from supertopics.text import Vectorizer


def export_part(model: Any) -> State:
    kind = type(model).__name__
    if type(model) is not (estimator_class(kind) or Vectorizer):
        raise InputError(
            f"save takes a TextModel, a Vectorizer or one of {', '.join(estimator_names())}; "
            f"got a {kind}."
        )
    try:
        check_is_fitted(model, "vocabulary_" if kind == "Vectorizer" else "topic_word_")
    except NotFittedError as error:
        raise InputError(f"This {kind} is not fitted yet, so there is nothing to save.") from error
    parameters = model.get_params(deep=False)
    if isinstance(parameters.get("word_vectors"), str | os.PathLike):
        parameters["word_vectors"] = Path(parameters["word_vectors"]).name
    if (encoder := parameters.get("encoder")) is not None:
        # An object of the user's own can't be saved, and must be given again.
        parameters["encoder"] = (
            os.fspath(encoder) if isinstance(encoder, str | os.PathLike) else None
        )
    if parameters.get("parents") is not None:
        parameters["parents"] = lineages(parameters["parents"])
    return {
        "class": kind,
        "parameters": {
            name: _plain(value)
            for name, value in parameters.items()
            if name not in LOCAL_PARAMETERS
        },
        "n_words": getattr(model, "n_features_in_", None),
        "column_names": getattr(model, "feature_names_in_", None),
        "fitted": model.export_state(),
    }


def _plain(parameter: Any) -> Any:
    if isinstance(parameter, type):
        return parameter.__name__
    if isinstance(parameter, np.random.RandomState):
        return None
    if isinstance(parameter, set | frozenset):
        return sorted(parameter)
    if hasattr(parameter, "__array__"):
        return np.asarray(parameter)[()]
    if isinstance(parameter, Collection) and not isinstance(parameter, str | dict):
        return list(parameter)
    return parameter


def _parameters(state: SavedState, kind: type) -> dict[str, Any]:
    parameters = state.value("parameters", dict)
    if unknown := parameters.keys() - inspect.signature(kind).parameters.keys():
        raise state.damaged("parameters", f"has {min(unknown)!r}, which {kind.__name__} lacks")
    return parameters


def import_vectorizer(state: SavedState) -> Vectorizer:
    vectorizer = Vectorizer(**_parameters(state, Vectorizer))
    vectorizer.import_state(state.section("fitted"))
    return vectorizer


def import_estimator(state: SavedState, decoder: Any) -> TopicModel:
    kind = state.value("class", str)
    if (estimator_type := estimator_class(kind)) is None:
        raise state.damaged("class", f"is {kind!r}, which this release doesn't have")
    parameters = _parameters(state, estimator_type)
    if decoder is not None and "decoder" in parameters:
        parameters["decoder"] = decoder
    if parameters.get("parents") is not None:
        parameters["parents"] = saved_parents(state.section("parameters"), "parents")
    estimator = estimator_type(**parameters)
    if state.has("n_words") or state.has("column_names") or entry_of(estimator).counts_words:
        estimator.n_features_in_ = int(state.number("n_words", above=0))
    if state.has("column_names"):
        names = state.strings("column_names", estimator.n_features_in_)
        estimator.feature_names_in_ = np.array(names, dtype=object)
    estimator.import_state(state.section("fitted"))
    return estimator
