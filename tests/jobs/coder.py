"""A model that shares nothing with ours: it codes sentences by a table of words, and learns
only the weights with which it predicts.
"""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import RegressorMixin

from supertopics.core.codebook import Definition
from supertopics.core.predictions import NO_TOPIC, SENTIMENTS, AssignedPassages, Predictions
from supertopics.models.base import TopicModel
from supertopics.models.registry import MODELS, ModelEntry

DEFINITIONS = [
    Definition("Waiting", "how long it took", "Service"),
    Definition("Staff", "the people", "Service"),
    Definition("Food", "how it tastes"),
]
WORDS = ["queue", "waiter", "soup"]
TONES = {"praise": "lovely", "complaint": "awful"}
# Praise for waiting is too rare for a topic, and so is any neutral remark.
TOPICS = [(0, "complaint"), (1, "praise"), (1, "complaint"), (2, "praise"), (2, "complaint")]
ENTRY = ModelEntry(
    "keywords",
    "keywords",
    "a table of words",
    "Lee 1999",
    __name__,
    {None: "Keywords", "number": "KeywordRegressor"},
    counts_words=False,
)


class Keywords(TopicModel):
    definitions_, blind_to_target_ = DEFINITIONS, True
    topic_subjects_ = np.array([subject for subject, _ in TOPICS])
    topic_sentiments_ = tuple(sentiment for _, sentiment in TOPICS)
    topic_agreement_ = np.ones(len(TOPICS))

    def __init__(self, n_topics=None, codebook=None, random_state=None):
        self.n_topics, self.codebook, self.random_state = n_topics, codebook, random_state

    def fit_corpus(self, corpus, vectorizer):
        counts = self.infer(corpus, predict=False).shares.T @ corpus.counts + 0.01
        self.topic_word_, self._settings = counts / counts.sum(axis=1, keepdims=True), {}
        return self

    def assign_passages(self, corpus, output=None):
        found = [
            (row, *sentence.span(), sentence[0].lower())
            for row, text in enumerate(corpus.texts)
            for sentence in re.finditer(r"\w[^.\n]*\.?", text)
        ]
        confidences, sentiments = np.zeros((len(found), len(TOPICS))), []
        for place, (*_, text) in enumerate(found):
            tone = next((tone for tone, word in TONES.items() if word in text), "neutral")
            sentiments.append(SENTIMENTS.index(tone))
            for subject in (subject for subject, word in enumerate(WORDS) if word in text):
                first = self.topic_subjects_.tolist().index(subject)
                topic = TOPICS.index((subject, tone)) if (subject, tone) in TOPICS else first
                confidences[place, topic] = 0.9 - 0.1 * subject
        return AssignedPassages(
            *np.array([passage[:3] for passage in found], dtype=int).reshape(-1, 3).T,
            np.where(confidences.any(axis=1), confidences.argmax(axis=1), NO_TOPIC),
            confidences.max(axis=1),
            np.zeros(len(found)),
            sentiment=np.array(sentiments, dtype=int),
            confidences=sparse.csr_matrix(confidences),
        )

    def infer(self, corpus, predict=True):
        mentions = self.assign_passages(corpus).mentions(len(corpus), len(TOPICS))
        weights = (mentions > 0) + 1e-3
        answered = np.array([text != "No comment" for text in corpus.texts], dtype=bool)
        output = self._output(mentions > 0) if predict else None
        shares = weights / weights.sum(axis=1, keepdims=True)
        return Predictions(shares, output, mentions=mentions, answered=answered)

    def fit(self, X, y=None):
        raise NotImplementedError("It reads texts, not counts.")

    def infer_from_topics(self, corpus):
        return None

    def _output(self, mentioned):
        return None

    def export_state(self):
        return {"topic_word": self.topic_word_}

    def import_state(self, state):
        self.topic_word_ = state.array("topic_word", (len(TOPICS), None), low=0)


class KeywordRegressor(RegressorMixin, Keywords):
    topic_sides_ = tuple("higher" if tone == "praise" else "lower" for _, tone in TOPICS)

    def fit_corpus(self, corpus, vectorizer):
        mentioned = self.infer(corpus, predict=False).mentions > 0
        design = np.column_stack([np.ones(len(corpus)), mentioned])
        self.weights_ = np.linalg.lstsq(design, corpus.target.values, rcond=None)[0]
        return super().fit_corpus(corpus, vectorizer)

    def _output(self, mentioned):
        return self.weights_[0] + mentioned @ self.weights_[1:]

    def export_state(self):
        return super().export_state() | {"weights": self.weights_}

    def import_state(self, state):
        super().import_state(state)
        self.weights_ = state.array("weights", (len(TOPICS) + 1,))


def survey(n=400, seed=0, awful_queue=0.3):
    """Two questions, the number of stars, and columns that say what each row mentions."""
    rng, rows = np.random.default_rng(seed), []
    for row in range(n):
        queue = rng.choice(["awful", "lovely", ""], p=[awful_queue, 0.03, 0.97 - awful_queue])
        waiter, soup = rng.choice(["awful", "lovely", ""], 2)
        said = {"queue": queue, "waiter": waiter, "soup": soup}
        first, *second = (f"The {what} was {how}." * bool(how) for what, how in said.items())
        filler = " ".join(map("".join, rng.choice(list("bdgkmnaiou"), (6, 5))))
        texts = {"why": f"{first} {filler}.".strip(), "more": " ".join(second).strip()}
        if row % 10 == 0:
            said, texts = dict.fromkeys(said, ""), {"why": "No comment", "more": ""}
        stars = (
            3 - 2 * (said["queue"] == "awful") + (said["soup"] == "lovely") + 2 * (row % 10 == 0)
        )
        rows.append(
            {**texts, **said, "stars": stars + rng.normal(0, 0.2), "shop": f"s{row // 200}"}
        )
    return pd.DataFrame(rows).assign(id=[f"R{row}" for row in range(n)])


@pytest.fixture(scope="module", autouse=True)
def registered():
    """A module that imports this can fit `model="keywords"`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(MODELS, "keywords", ENTRY)
        yield
