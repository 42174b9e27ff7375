"""Corpora whose mentions are given, for drivers and gaps."""

import numpy as np
import pandas as pd
from scipy import sparse

from supertopics.core.corpus import Corpus
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.targets import Classes, Numbers, Target
from supertopics.core.themes import Themes
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.themes.evidence import ThemeData, assess_themes

NAMES = ["wait", "food", "price", "music"]
RATES = [0.3, 0.4, 0.05, 0.2]
EFFECTS = np.array([-1.0, 0.5, -2.0, 0.0])


def reviews(n_rows=1000, rates=RATES, seed=0):
    """Mentions and stars. By impact the order is wait, food, price; by effect price leads."""
    rng = np.random.default_rng(seed)
    mentions = rng.random((n_rows, len(NAMES))) < rates
    return mentions, 3 + mentions @ EFFECTS + rng.normal(0, 0.5, n_rows)


def assessed(mentions, target=None, *, themes=None, **options):
    names = [*NAMES, *map(str, range(4, mentions.shape[1]))][: mentions.shape[1]]
    return assess_themes(theme_data(mentions, target, **options), themes or Themes.of_names(names))


def theme_data(mentions, target=None, *, stability=None, held_out=None, blind=False, **columns):
    """Every other row is held out. `segment` is one column of segments."""
    n_rows = len(mentions)
    if target is not None and not isinstance(target, Target):
        target = (Numbers if target.dtype == float else Classes).of(target)
    if "segment" in columns:
        columns["segments"] = pd.DataFrame({"region": columns.pop("segment")})
    columns.setdefault("counts", sparse.csr_matrix(np.full((n_rows, 1), 12)))
    corpus = Corpus(None, target, **{"copies": np.arange(n_rows), **columns})
    held_out = corpus.labelled & (np.arange(n_rows) % 2 == 0 if held_out is None else held_out)
    output = None if target is None else np.zeros(n_rows)
    said = Predictions(mentions.astype(float), output, mentions=mentions)
    scored = ScoredCorpus(corpus, Split(~held_out, held_out), said, blind_to_target=blind)
    return ThemeData.of(scored, stability)
