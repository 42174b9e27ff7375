"""A classifier of word counts that reads every word and pair as well, where it has the texts."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from supertopics.core.arrays import Array, Counts, in_memory
from supertopics.core.corpus import Corpus
from supertopics.core.labels import Labels
from supertopics.core.predictions import Predictions
from supertopics.core.state import SavedState, State
from supertopics.models.base import Contributions, TopicClassifier
from supertopics.models.label_hierarchy import Siblings
from supertopics.models.linear.stacking import NgramModel, OutOfFold, fit_ngram_model
from supertopics.models.running.executor import one_blas_thread
from supertopics.models.words.base import WordTopicModel, token_counts
from supertopics.models.words.mentions import CountedPassages
from supertopics.text.tokens.ngrams import Ngrams, count_ngrams, locate_ngrams
from supertopics.text.tokens.tokenizer import JOINER

# Bounds the (rows, labels) arrays that are needed besides the result.
_ROWS_AT_ONCE = 5000
# A logit of lead counts as much as this mean log lift, whose spread is far smaller.
_LEAD_WEIGHT = 0.3


class WordClassifier(TopicClassifier, WordTopicModel):
    """`predict` and `predict_proba` take counts, and so go by the vocabulary alone."""

    _ngram_model: NgramModel | None = None

    def contributions(self, corpus: Corpus, output: int) -> Contributions:
        """The vocabulary's parts, scaled by their weight, and what each word and pair adds."""
        parts, model = super().contributions(corpus, output), self._ngram_model_for(corpus)
        if model is None or corpus.ngrams is None or not corpus.ngrams.by_key.nnz:
            return parts
        terms = _spelt(model, corpus, output)
        spellings = corpus.passages_as(CountedPassages).vectorizer.get_feature_names_out()[
            parts.words
        ]
        own = [terms.pop(word.replace(JOINER, " "), (0, 0.0))[1] for word in spellings]
        return replace(
            parts,
            baseline=model.slope * parts.baseline + model.scores.intercepts[output],
            topics=model.slope * parts.topics,
            direct=np.append(
                model.slope * parts.direct + own, [part for _, part in terms.values()]
            ),
            other_terms={term: count for term, (count, _) in terms.items()},
        )

    def infer_from_topics(self, corpus: Corpus) -> Predictions | None:
        """Where the vocabulary's prediction is the topics' own, it is that."""
        said = super().infer_from_topics(corpus)
        if said is None and self._ngram_model_for(corpus) is not None:
            return self._decided(self._predict(corpus.counts))
        return said

    def _reads_ngrams(self, corpus: Corpus) -> bool:
        return corpus.ngrams is not None

    def _ngram_model_for(self, corpus: Corpus) -> NgramModel | None:
        return self._ngram_model if self._reads_ngrams(corpus) else None

    def _infer_texts(self, counts: Counts, corpus: Corpus) -> tuple[Predictions, Array | float]:
        """The vocabulary's predictions, revised in place by those from every word and pair."""
        said, model = self._infer(counts), self._ngram_model_for(corpus)
        assert said.output is not None
        margins = np.zeros(len(said.output))
        for start in range(0, len(margins), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            logits = self.link().logits(said.output[rows])
            if model is not None and corpus.ngrams is not None:
                ngrams = Ngrams(corpus.ngrams.take(rows).by_key)
                # A text without a word keeps the prior that the vocabulary's model gave it.
                has_words = ngrams.by_key.getnnz(axis=1) > 0
                logits[has_words] = model.logits(ngrams, logits)[has_words]
                said.output[rows] = self.link().probabilities(logits)
                shares = self._shares_given(counts[rows], said.take(rows))
                said.shares[rows][has_words] = shares[has_words]
            margins[rows] = self._margins(logits)
        return said, margins

    def _margins(self, logits: Array) -> Array:
        """How far the best label stands above the others. Two labels always cover any text."""
        lead = logits.max(axis=1) - logits.mean(axis=1)
        return np.asarray(lead * _LEAD_WEIGHT * (1 - 2 / max(logits.shape[1], 2)))

    def _shares_given(self, counts: Counts, said: Predictions) -> Array:
        """The shares once every word has had its say on the labels."""
        return said.shares

    def _learn_ngrams(
        self, labels: Labels, siblings: Siblings, unseen: OutOfFold, seed: int
    ) -> OutOfFold:
        """Returns the whole model's logits in place of `unseen`, which are the vocabulary's."""
        self._ngram_model = None
        if self._training is None:
            return unseen
        corpus, vectorizer = self._training
        lengths = token_counts(corpus.counts)
        prior = self.link().logits(self._blank_output())
        unseen = unseen.with_blanks(corpus.has_text & (lengths == 0), labels.labelled, prior)
        if corpus.texts is None:
            return unseen

        def read(rows: Array) -> Ngrams:
            if corpus.ngrams is not None:
                return Ngrams(corpus.ngrams.take(rows).by_key)
            return count_ngrams(in_memory(corpus.take(rows).texts), vectorizer.rules())

        unseen = replace(unseen, logits=labels.link.canonical(unseen.logits))
        with one_blas_thread():
            self._ngram_model, unseen = fit_ngram_model(
                read, lengths, labels, siblings, unseen, seed
            )
        return unseen

    def _export_reading(self) -> State:
        model = self._ngram_model
        return super()._export_reading() | {"ngram_model": model and model.export_state()}

    def _import_reading(self, state: SavedState) -> None:
        super()._import_reading(state)
        if state.has("ngram_model"):
            section = state.section("ngram_model")
            self._ngram_model = NgramModel.from_state(section, len(self.classes_))


def _spelt(model: NgramModel, corpus: Corpus, output: int) -> dict[str, tuple[int, float]]:
    """One text's words and pairs as it spells them, with their counts and what they add.

    A pair of a word and the start or end of its sentence is reckoned to the word.
    """
    assert corpus.ngrams is not None
    cleaned, spans, keys = locate_ngrams(
        corpus.given_texts[0], corpus.passages_as(CountedPassages).vectorizer.rules()
    )
    added = dict(zip(*model.contributions(Ngrams(corpus.ngrams.by_key), output), strict=True))
    places: dict[str, set[int]] = {}
    parts: dict[str, float] = defaultdict(float)
    for (start, end), column in zip(spans, model.tfidf.columns(keys), strict=True):
        if column >= 0:
            term = cleaned[start:end].lower()
            places.setdefault(term, set()).add(start)
            parts[term] += added.pop(column, 0.0)
    return {term: (len(starts), float(parts[term])) for term, starts in places.items()}
