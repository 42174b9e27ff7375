"""Made-up reviews whose passages, sides, effects and gaps are all known."""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from supertopics.core.corpus import Corpus
from supertopics.core.predictions import AssignedPassages, Predictions
from supertopics.core.splits import Split
from supertopics.core.summary import TopicSummary
from supertopics.core.targets import Numbers
from supertopics.core.themes import Themes, Topic
from supertopics.evaluation.scored import ScoredCorpus
from tests.evaluation.studies import Case

# Each topic, how often it is mentioned, what it does to the stars, and its sentences.
PLANTED = [
    (Topic.fitted("lovely food", "Food", "higher"), 0.4, 0.9, "The {} was lovely", "rice soup pie"),
    (Topic.fitted("cold food", "Food", "lower"), 0.25, -1.0, "My {} came cold", "rice soup pie"),
    (Topic.fitted("kind staff", "Service", "higher"), 0.3, 0.4, "Such a kind {}", "host waiter"),
    (Topic.fitted("long wait", "Service", "lower"), 0.05, -1.2, "We waited for {}", "ages hours"),
    (Topic.fitted("price"), 0.2, -0.3, "The price is {}", "steep silly"),
    (Topic.fitted("weather"), 0.5, 0.0, "Outside it was {}", "sunny raining windy"),
]
REVIEW_THEMES = Themes(tuple(topic for topic, *_ in PLANTED))
WAITING = 3


def reviews(n_rows=900, seed=0, strength=1.0):
    """The South, and the last of three years, mention waiting far more often."""
    rng = np.random.default_rng(seed)
    south, years = np.arange(n_rows) % 2 == 1, 2021.0 + np.arange(n_rows) % 3
    probabilities = np.tile([chance for _, chance, *_ in PLANTED], (n_rows, 1))
    probabilities[:, WAITING] += 0.25 * south + 0.2 * (years == 2023)
    mentions = rng.random(probabilities.shape) < probabilities
    effects = strength * np.array([effect for _, _, effect, *_ in PLANTED])
    predicted = 3 + mentions @ effects
    texts, found = [], []
    for row, topics in enumerate(mentions):
        text = f"Visit {row}, as a guest."
        for topic in rng.permutation(np.flatnonzero(topics)):
            sentence = PLANTED[topic][3].format(rng.choice(PLANTED[topic][4].split()))
            found.append((row, len(text) + 1, len(text) + 1 + len(sentence), topic))
            text += f" {sentence}."
        texts.append(text)
    passages = AssignedPassages(*np.array(found).T, rng.random(len(found)), np.zeros(len(found)))
    counter = CountVectorizer(token_pattern="[A-Za-z]+")
    counts = counter.fit_transform(texts)
    about_each = [f"{sentence} {words}" for *_, sentence, words in PLANTED]
    topic_word = counter.transform(about_each).toarray() + 1e-6
    shares = (mentions + 1e-3) / (mentions + 1e-3).sum(axis=1, keepdims=True)
    summary = TopicSummary(
        counter.get_feature_names_out().tolist(),
        topic_word / topic_word.sum(axis=1, keepdims=True),
        shares.mean(axis=0),
        [],
        stability=np.full(len(PLANTED), 0.9),
    )
    corpus = Corpus(
        texts,
        Numbers.of(predicted + rng.normal(0, 0.5, n_rows), "stars"),
        counts=counts,
        copies=np.arange(n_rows),
        times=years,
        segments=pd.DataFrame({"region": np.where(south, "South", "North")}),
    )
    held_out = np.arange(n_rows) < n_rows // 2
    said = Predictions(shares, predicted, mentions=mentions)
    return Case(ScoredCorpus(corpus, Split(~held_out, held_out), said, passages=passages), summary)
