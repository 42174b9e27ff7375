"""Topics of passages, from a sentence encoder."""

from supertopics.models.passages.estimators import (
    PassageClassifier,
    PassageRegressor,
    PassageTopics,
)

__all__ = ["PassageClassifier", "PassageRegressor", "PassageTopics"]
