"""A short passage that is typical of each topic."""

import re

import numpy as np

from supertopics.text.names.salience import Salience
from supertopics.text.names.sample import Sample

# A line of a table, and long enough to say something.
_IDEAL_WORDS = 7
# The spread of log lengths: a passage of half or twice the ideal keeps 60% of its score.
_LENGTH_SPREAD = 0.7
_OPENING_LINK = re.compile(
    r"(?:but|and|however|although|plus|also|yet|aber|und)\b[\s,]*|但是?", re.I
)
# Addresses, account numbers and redactions are private or unreadable.
_UNFIT = re.compile(r"@|\d[\d -]{5}|XX|\[…\]|://")
_UNFIT_FACTOR = 0.1


def choose_examples(sample: Sample, salience: Salience) -> list[str]:
    """For each topic, a short passage that the model finds typical and that has its words."""
    best = [(-1.0, "")] * sample.n_topics
    for passage, (text, topic) in enumerate(zip(sample.texts, sample.topic.tolist(), strict=True)):
        words = [word for *_, word in salience.words[passage] if word]
        terms = sorted(salience.terms(words))
        # Roots, so that several of the topic's words beat its first word alone.
        own = np.sqrt(salience.scores[topic, terms]).sum() / np.sqrt(len(terms) + 1) + 1e-3
        length = np.exp(-0.5 * (np.log(max(len(words), 1) / _IDEAL_WORDS) / _LENGTH_SPREAD) ** 2)
        score = own * length * sample.typicality[passage]
        if _UNFIT.search(text):
            score *= _UNFIT_FACTOR
        if score > best[topic][0]:
            best[topic] = score, text
    return [_without_link(text) for _, text in best]


def _without_link(text: str) -> str:
    link = _OPENING_LINK.match(text)
    return (text[link.end() :] or text) if link else text
