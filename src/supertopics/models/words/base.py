"""What a model of word counts does with the texts behind them."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts, StoredCounts, runs
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.labels import SIGMOID
from supertopics.core.memory import make_room
from supertopics.core.predictions import NO_TOPIC, AssignedPassages, Predictions
from supertopics.core.state import SavedState, State
from supertopics.models.base import TopicClassifier, TopicModel
from supertopics.models.words.codebook import SeedWords, find_seed_words
from supertopics.models.words.mentions import (
    CountedPassages,
    TopicLifts,
    mentions_from_shares,
    misfit,
)
from supertopics.text import Vectorizer

# These bound the copies of the counts, and the passages' shares and scores.
_TEXTS_AT_ONCE, _CELLS_AT_ONCE = 20_000, 2_000_000
_CODE_ATTRIBUTES = ("topic_codes_", "topic_sides_", "topic_subjects_", "unsupported_codes_")


class WordTopicModel(TopicModel):
    """Adds mentions, novelty scores and a codebook to a model that fits and scores counts."""

    mention_rule: ClassVar[str] = (
        "A text mentions a topic if the words of one of its sentences or clauses, with the whole "
        "text's shares, make that the passage's likeliest topic, at one chance in three or more."
    )
    # Pickles from 8e20d14 lack these.
    codebook: Any = None
    _fitted_on_texts = False
    # The training rows and their vectorizer, while `fit_corpus` runs `fit`.
    _training: tuple[Corpus, Vectorizer] | None = None

    def prepare(self, corpus: Corpus, vectorizer: Vectorizer) -> Corpus:
        """Count the words of each passage, if there are texts."""
        if corpus.texts is None:
            return corpus
        return replace(corpus, passages=CountedPassages.of(corpus, vectorizer))

    def fit_corpus(self, corpus: Corpus, vectorizer: Vectorizer) -> Self:
        """As `fit`, which then has the words' spellings and the texts to go by as well."""
        self._training = corpus, vectorizer
        try:
            super().fit_corpus(corpus, vectorizer)
        finally:
            del self._training
        self._fitted_on_texts = corpus.texts is not None
        return self

    def infer(self, corpus: Corpus) -> Predictions:
        """Shares, outputs, mentions and novelty scores."""
        counts, lifts = self._check_counts(corpus.counts), TopicLifts(self.topic_word_)
        said, margins = self._infer_texts(counts, corpus)
        passages = None if corpus.passages is None else corpus.passages_as(CountedPassages)
        lengths, answered = corpus.n_words, None if passages is None else passages.answered()
        if passages is None:
            mentions = mentions_from_shares(said.shares, lengths)
        else:
            mentions = _assign(lifts, passages, said.shares).mentions(*said.shares.shape)
        # Novelty is a rank among the fit's own rows, so it may use only what those showed.
        unknown = passages.unknown if passages is not None and self._fitted_on_texts else 0
        scores = misfit(lifts.fit_of(counts, said.shares), lengths, unknown) - margins
        return replace(
            self._decided(said), mentions=mentions, novelty_scores=scores, answered=answered
        )

    def assign_passages(self, corpus: Corpus, output: int | None = None) -> AssignedPassages | None:
        """Each passage's topic, and what it adds to its text's score."""
        if corpus.passages is None:
            return None
        make_room(len(corpus))
        parts = []
        for rows in runs(len(corpus), _TEXTS_AT_ONCE):
            found = self._assign_passages(corpus.take(rows), output)
            parts.append(replace(found, row=rows[found.row]))
        return AssignedPassages.concatenate(parts)

    def _assign_passages(self, corpus: Corpus, output: int | None) -> AssignedPassages:
        said, _ = self._infer_texts(self._check_counts(corpus.counts), corpus)
        passages = corpus.passages_as(CountedPassages)
        assigned = _assign(TopicLifts(self.topic_word_), passages, said.shares)
        if said.output is None or not len(assigned.row):
            return assigned
        return replace(assigned, contribution=self._shared_out(passages, said, output))

    def _infer_texts(self, counts: Counts, corpus: Corpus) -> tuple[Predictions, Array | float]:
        """The predictions, and each text's margin: a clear winner makes it less novel."""
        return self._infer(counts), 0.0

    def _blank_output(self) -> Array:
        with progress.reporting_to(None):
            return np.asarray(self._infer(sparse.csr_matrix((1, self.topic_word_.shape[1]))).output)

    def _scores(self, output: Array | None) -> Array:
        """(rows, outputs): the scale on which contributions add up."""
        assert output is not None
        if isinstance(self, TopicClassifier):
            return SIGMOID.logits(output)
        return output[:, None]

    def _passage_scores(self, counts: Counts) -> Array:
        return self._scores(self._infer(counts).output)

    def _shared_out(
        self, passages: CountedPassages, said: Predictions, output: int | None
    ) -> Array:
        """How far each text's score lies from a blank text's, divided among its passages.

        A passage is scored as a text of its own, and counts by its length. What that leaves of
        the text's score is divided by length too.
        """
        rows, counts, scores = passages.rows, passages.counts, self._scores(said.output)
        columns = scores.argmax(axis=1) if output is None else np.full(len(scores), output)
        blank = self._scores(self._blank_output())[0]
        alone = np.empty(len(rows))
        for block in runs(len(rows), _CELLS_AT_ONCE // (len(blank) + len(self.topic_word_))):
            with progress.reporting_to(None):
                own = self._passage_scores(counts[block].astype(np.float64))
            alone[block] = own[np.arange(len(own)), columns[rows[block]]]
        # The trace gives a text without a known word an even division.
        lengths = np.asarray(counts.sum(axis=1), dtype=np.float64).ravel() + 1e-9
        weights = lengths / np.bincount(rows, lengths)[rows]
        whole = scores[np.arange(len(scores)), columns] - blank[columns]
        return np.asarray(
            weights * (whole[rows] + alone - np.bincount(rows, weights * alone)[rows])
        )

    def _seed_words(self, counts: Counts) -> SeedWords:
        """The codebook in terms of the vocabulary. An earlier fit's themes are forgotten."""
        for name in _CODE_ATTRIBUTES:
            self.__dict__.pop(name, None)
        if self.codebook is None:
            return SeedWords()
        if self._training is None:
            raise InputError(
                "A codebook is looked up by the words' spellings, which counts don't have. Use "
                "supertopics.analyze(..., codebook=...), which takes counts with vocabulary=."
            )
        seeds = find_seed_words(self.codebook, self._training[1], counts)
        seeds.check_room(self.n_topics)
        return seeds

    def _name_seeded_topics(self, seeds: SeedWords, sides: list[str] | None = None) -> None:
        """The seeded topics come first: one for each theme, or one for each of `sides`."""
        if self.codebook is not None:
            n_sides = len(sides) // len(seeds.names) if sides else 1
            codes = [name for name in seeds.names for _ in range(n_sides)]
            self._set_codes(codes, sides or [], list(seeds.unsupported))

    def _set_codes(self, codes: list[str], sides: list[str], unsupported: list[str]) -> None:
        n_topics = len(self.topic_word_)
        self.topic_codes_ = codes + [""] * (n_topics - len(codes))
        self.topic_sides_ = sides + [""] * (n_topics - len(sides))
        firsts = [codes.index(code) if code else k for k, code in enumerate(self.topic_codes_)]
        self.topic_subjects_ = np.unique(firsts, return_inverse=True)[1]
        self.unsupported_codes_ = unsupported

    def _export_reading(self) -> State:
        state: State = {"fitted_on_texts": self._fitted_on_texts}
        if self.offers().topic_subjects is not None:
            codes = {"names": self.topic_codes_, "sides": self.topic_sides_}
            state["codes"] = codes | {"unsupported": self.unsupported_codes_}
        return state

    def _import_reading(self, state: SavedState) -> None:
        if state.has("fitted_on_texts"):
            self._fitted_on_texts = state.value("fitted_on_texts", bool)
        if state.has("codes"):
            codes, n_topics = state.section("codes"), len(self.topic_word_)
            names, sides = codes.strings("names", n_topics), codes.strings("sides", n_topics)
            self._set_codes(names, sides, codes.strings("unsupported"))


def token_counts(counts: Counts) -> Array:
    """Each row's tokens, whether the counts are here or on a cluster."""
    if isinstance(counts, StoredCounts):
        return counts.lengths
    return np.asarray(counts.sum(axis=1)).ravel()


def _assign(lifts: TopicLifts, passages: CountedPassages, shares: Array) -> AssignedPassages:
    rows, (start, end) = passages.rows, passages.spans.T
    topics, probabilities = lifts.assign(passages.counts, rows, shares)
    if passages.non_answer is not None:
        topics[passages.non_answer], probabilities[passages.non_answer] = NO_TOPIC, 1
    parts = rows, start, end, topics, probabilities, np.full(len(rows), np.nan)
    return AssignedPassages(*parts, non_answer=passages.non_answer)
