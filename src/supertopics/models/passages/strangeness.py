"""How unlike the training texts a text is."""

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.splits import Fold, scored_folds
from supertopics.models.passages.discovery import MOST_SAMPLED, Guidance, Plan, fit_space
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.topics import Topics
from supertopics.models.passages.vectors import blocks, membership, unit
from supertopics.text.tokens.ngrams import Tfidf

# A text of nothing but unknown words is stranger by this much, on the scale of cosines.
_UNKNOWN_WORDS = 0.1
# Enough ordinary texts to place the strangest twentieth to within a point, and no more.
_ENOUGH_TEXTS, _MOST_TEXTS = 500, 2_000


def novelty_scores(passages: EmbeddedPassages, closeness: Array, known_words: Tfidf) -> Array:
    """(texts,) how far their passages lie from any component, and how many words are new."""
    distances = 1 - closeness + _UNKNOWN_WORDS * known_words.unknown_share(passages.ngrams)
    # A blank text is as strange as one at right angles to every component.
    return np.where(passages.sizes > 0, passages.averaging() @ distances, 1.0)


def strangeness_if_unseen(
    passages: EmbeddedPassages, guidance: Guidance, topics: Topics, plan: Plan, folds: list[Fold]
) -> Array:
    """Of some training texts, with the space, the centres and the words learnt without them."""
    rng, found = np.random.default_rng(plan.seed), [np.empty(0)]
    for train, validate in scored_folds(folds, passages.sizes > 0, _ENOUGH_TEXTS):
        seen = passages.spans.positions(train)
        some = np.sort(rng.permutation(seen)[:MOST_SAMPLED])
        space, embeddings = fit_space(passages, guidance, some, plan.n_topics), passages.embeddings
        component = topics.mixture.nearest(topics.space.points(embeddings(some)))
        centres = unit(membership(component, len(topics.mixture)) @ space.points(embeddings(some)))
        unseen = passages.take(rng.permutation(validate)[:_MOST_TEXTS])
        closeness = [
            (space.points(unseen.embeddings(part)) @ centres.T).max(axis=1)
            for part in blocks(len(unseen), topics.width)
        ]
        known_words = Tfidf.fit(passages.ngrams.take(seen))
        found.append(novelty_scores(unseen, np.concatenate(closeness), known_words))
    return np.concatenate(found)
