"""How much each word of the sampled passages says about each topic."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array
from supertopics.text.names.forms import Lemma
from supertopics.text.names.sample import Sample
from supertopics.text.names.word_lists import common_to_all
from supertopics.text.segmenters import Word
from supertopics.text.stop_words import common_words, judgement_words, negations
from supertopics.text.tokenizer import JOINER, Tokenizer

# Only words in several passages are looked up in the dictionary; the others can't be in a name.
_FEWEST_USES = 2
# Keeps a word that no other topic uses from counting without bound.
_RARE_RATE = 0.01


@dataclass(frozen=True)
class Salience:
    """
    Attributes
    ----------
    words : each passage's words and breaks, with their places
    columns : from each word that may be in a name to its lemma's column
    rates : (topics, lemmas) the share of passages with the lemma
    scores : (topics, lemmas) its rate times the logarithm of its lift, but not below 0
    common : (topics, lemmas) whether it is common to all topics
    negations : these may be in a name, although they are common
    judgements : words that praise, blame or negate
    small_words : function words, which may join the others
    spellings : each word with the capitals that it usually has inside a sentence
    """

    words: list[list[Word]]
    columns: dict[str, int]
    rates: Array
    scores: Array
    common: Array
    negations: frozenset[str]
    judgements: frozenset[str]
    small_words: frozenset[str]
    spellings: dict[str, str]

    def terms(self, words: Iterable[str]) -> set[int]:
        """The columns of the lemmas of `words`, for those that have one."""
        return {self.columns[word] for word in words if word in self.columns}


def measure_salience(
    sample: Sample, tokenizer: Tokenizer, vocabulary: Iterable[str], lemma: Lemma
) -> Salience:
    """Of the words in the vocabulary and at the ends of its phrases, so never of stop words."""
    known = {term.split(JOINER)[end] for term in vocabulary for end in (0, -1)}
    words = tokenizer.words_of_each(sample.texts)
    used = [(row, word) for row, found in enumerate(words) for *_, word in found if word in known]
    distinct, uses = np.unique([word for _, word in used], return_counts=True)
    negating = frozenset(map(tokenizer.fold, negations(tokenizer.languages)))
    # A negation shares its column only with others, though "nos" has the lemma "no".
    lemmas: dict[tuple[str, bool], int] = {}
    columns = {
        word: lemmas.setdefault(
            (lemma(word) if n >= _FEWEST_USES else word, word in negating), len(lemmas)
        )
        for word, n in zip(distinct.tolist(), uses, strict=True)
    }
    places = ([row for row, _ in used], [columns[word] for _, word in used])
    rates = sample.rates(sparse.csr_matrix((np.ones(len(used)), places), (len(words), len(lemmas))))
    others = (sample.sizes @ rates - sample.sizes[:, None] * rates) / np.maximum(
        len(words) - sample.sizes[:, None], 1
    )
    scores = rates * np.maximum(np.log((rates + _RARE_RATE) / (others + _RARE_RATE)), 0)
    scores[:, [columns[word] for word in negating if word in columns]] = 0
    small = {tokenizer.fold(word) for code in tokenizer.languages for word in common_words(code)}
    common = common_to_all(rates, sample.judged)
    judging = frozenset(map(tokenizer.fold, judgement_words(tokenizer.languages)))
    joining, spellings = frozenset(small - judging), _spellings(sample, words)
    return Salience(words, columns, rates, scores, common, negating, judging, joining, spellings)


def _spellings(sample: Sample, words: list[list[Word]]) -> dict[str, str]:
    written = Counter(
        (word, text[start:end])
        for text, found in zip(sample.texts, words, strict=True)
        if not text.isupper()
        for start, end, word in found[1:]
    )
    return {word: form for (word, form), _ in written.most_common()[::-1] if form.lower() == word}
