"""Fit and score texts as a job does, without its evaluation."""

import numpy as np

import supertopics as st
from supertopics.core.corpus import Corpus
from supertopics.core.targets import Classes, Numbers

QUICK = {"n_sweeps": 20, "n_chains": 2, "noise_variance": 0.3, "random_state": 0}


def fit_texts(estimator, texts, values=None, **counting):
    vectorizer = st.Vectorizer(language="en", **counting).fit(texts)
    target = None
    if values is not None:
        kind, dtype = (
            (Numbers, float) if isinstance(estimator, st.SLDARegressor) else (Classes, object)
        )
        target = kind.of(np.array(values, dtype=dtype), "target", "")
    counts, _, ngrams = vectorizer.count_with_ngrams(texts)
    corpus = estimator.prepare(
        Corpus(list(texts), target, counts=counts, ngrams=ngrams), vectorizer
    )
    return st.TextModel(vectorizer, estimator.fit_corpus(corpus, vectorizer))


def read(model, texts):
    counts, _, ngrams = model.vectorizer.count_with_ngrams(texts)
    return model.estimator.prepare(Corpus(texts, counts=counts, ngrams=ngrams), model.vectorizer)


def top_words(model, topic, n_words=6):
    order = np.argsort(-model.estimator.topic_word_[topic])
    return set(model.vectorizer.get_feature_names_out()[order[:n_words]])
