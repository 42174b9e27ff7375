"""Made-up prose in which no two texts share a sentence."""

import numpy as np

from supertopics import Vectorizer

WORDS = [a + b + c for a in ("ba", "de", "ko", "mi", "ru") for b in "lmnprst" for c in "aeiou"]


def learn_rules(texts, language="auto", *, keep_boilerplate=False):
    return Vectorizer(language=language, keep_boilerplate=keep_boilerplate).prepare(texts).rules()


def prose(n, *, words=12, sentences=2, seed=0):
    rng = np.random.default_rng(seed)
    return [
        " ".join(" ".join(rng.choice(WORDS, words)).capitalize() + "." for _ in range(sentences))
        for _ in range(n)
    ]
