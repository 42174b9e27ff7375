"""What any estimator says about some rows."""

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.labels import LabelForm, decode_labels
from supertopics.core.predictions import AssignedPassages, Predictions
from supertopics.models.base import TopicClassifier, TopicModel
from supertopics.models.bounds import Bounds

# Checking counts copies them, so a large corpus is scored a part at a time.
_ROWS_AT_ONCE = 50_000


def predict_rows(estimator: TopicModel, corpus: Corpus) -> Predictions:
    if len(corpus) <= _ROWS_AT_ONCE:
        return estimator.infer(corpus)
    batches = np.split(np.arange(len(corpus)), range(_ROWS_AT_ONCE, len(corpus), _ROWS_AT_ONCE))
    return Predictions.concatenate([estimator.infer(corpus.take(rows)) for rows in batches])


def in_the_targets_terms(corpus: Corpus, estimator: TopicModel, said: Predictions) -> Predictions:
    """With a column for each of the corpus's labels, of which training may have had only some."""
    if corpus.target is None or not isinstance(estimator, TopicClassifier):
        return said
    return corpus.target.aligned(said, estimator.classes_)


def predict_from_topics(estimator: TopicModel, corpus: Corpus) -> Predictions | None:
    """What the topics alone say, or None where that is what `predict_rows` gives."""
    return estimator.infer_from_topics(corpus) if len(corpus) else None


def predicted_values(estimator: TopicModel, predictions: Predictions) -> Array | None:
    """Numbers, labels or lists of labels."""
    if not isinstance(estimator, TopicClassifier) or predictions.chosen is None:
        return predictions.output
    form: LabelForm = "lists" if estimator.is_multilabel() else "single"
    return decode_labels(predictions.chosen, estimator.classes_, form)


def assign_passages(
    estimator: TopicModel, bounds: Bounds | None, corpus: Corpus, output: int | None = None
) -> AssignedPassages:
    """With contributions that add up to what is predicted within `bounds`."""
    passages = estimator.assign_passages(corpus, output) if len(corpus) else None
    if passages is None:
        return AssignedPassages.none()
    scores = None if bounds is None else predict_rows(estimator, corpus).output
    return passages if bounds is None or scores is None else bounds.keep_passages(passages, scores)
