"""Planted corpora with a model's answers already filled in, for the evaluation and the page."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from supertopics.core.corpus import Corpus
from supertopics.core.labels import Labels, as_label_array, decode_labels
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.summary import TopicSummary
from supertopics.core.targets import KINDS, Numbers
from supertopics.core.themes import Themes
from supertopics.evaluation.assessment import assess
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.text.naming import name_topics

WORDS_PER_TOPIC = 12


@dataclass(frozen=True)
class Case:
    scored: ScoredCorpus
    summary: TopicSummary

    @property
    def corpus(self):
        return self.scored.corpus

    def with_scored(self, **changes):
        return replace(self, scored=replace(self.scored, **changes))

    def with_corpus(self, **changes):
        return self.with_scored(corpus=replace(self.corpus, **changes))

    def with_target(self, **changes):
        return self.with_corpus(target=replace(self.corpus.target, **changes))

    def with_labels(self, **changes):
        return self.with_target(labels=replace(self.corpus.target.labels, **changes))

    def with_summary(self, **changes):
        return replace(self, summary=replace(self.summary, **changes))

    def unsupervised(self):
        case = self.with_scored(predictions=Predictions(self.scored.predictions.shares))
        return case.with_summary(labels=[], label_topic=None, label_shares=None, coefficients=None)

    def guessing(self, *, only_the_topics=False):
        """The model's answers, dealt to the wrong rows."""
        order = np.random.default_rng(0).permutation(len(self.corpus))
        shuffled = self.scored.predictions.take(order)
        if only_the_topics:
            return self.with_scored(from_topics=shuffled.take(self.scored.split.held_out))
        return self.with_scored(predictions=shuffled)

    def assess(self):
        return assess(self.scored, self.summary, Themes.of_names(name_topics(self.summary)))


def planted(
    task="class",
    *,
    n_rows=400,
    n_topics=4,
    n_labels=3,
    holdout=0.4,
    n_unlabelled=0,
    word="w{}x",
    label="label {}",
):
    """Topic k belongs to label k, and those left over to all. A number follows topic 0 less 1."""
    rng = np.random.default_rng(0)
    n_words = n_topics * WORDS_PER_TOPIC
    vocabulary = [word.format(column) for column in range(n_words)]
    topic_word = np.kron(np.eye(n_topics), 1 / np.arange(1, WORDS_PER_TOPIC + 1)) + 0.01 / n_topics
    topic_word /= topic_word.sum(axis=1, keepdims=True)
    shares = rng.dirichlet(np.full(n_topics, 0.8 / n_topics), n_rows)
    counts = rng.multinomial(25, shares @ topic_word)
    texts = [" ".join(rng.permutation(np.repeat(vocabulary, row))) for row in counts]
    summary = TopicSummary(vocabulary, topic_word, shares.mean(axis=0), [])
    labelled = np.arange(n_rows) < n_rows - n_unlabelled
    held_out = np.arange(n_rows) < holdout * labelled.sum()
    target = None
    if task == "number":
        coefficients = 3 + 2 * (np.eye(1, n_topics, 0) - np.eye(1, n_topics, 1))[0]
        predictions = Predictions(shares, shares @ coefficients)
        numbers = np.where(labelled, predictions.output + rng.normal(0, 0.5, n_rows), np.nan)
        target = Numbers.of(numbers, "outcome")
        summary = replace(summary, coefficients=coefficients)
    elif task:
        weights = np.eye(n_labels, n_topics)
        weights[:, n_labels:] = 1 / n_labels
        said = shares @ weights.T
        if task == "class":
            actual = rng.multinomial(1, said) == 1
            chosen = said.argmax(axis=1)[:, None] == np.arange(n_labels)
        else:
            actual, chosen = rng.random(said.shape) < said, said > 0.5
        names = [label.format(row) for row in range(n_labels)]
        form = "single" if task == "class" else "lists"
        labels = Labels(as_label_array(names), actual & labelled[:, None], labelled, form)
        values = np.where(labelled, decode_labels(actual, labels.classes, form), None)
        target = KINDS[task]("outcome", "it was planted", values, labels)
        predictions = Predictions(shares, said, chosen)
        summary = replace(
            summary, labels=names, label_topic=weights, label_shares=weights.mean(axis=1)
        )
    else:
        predictions, held_out = Predictions(shares), np.zeros(n_rows, bool)
    ids = [f"{row:05}" for row in range(n_rows)]
    corpus = Corpus(texts, target, ids, counts=sparse.csr_matrix(counts))
    return Case(ScoredCorpus(corpus, Split(~held_out, held_out), predictions), summary)
