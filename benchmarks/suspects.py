"""How many of the first suspects are labels that were changed at random?

    python -m benchmarks.suspects --data DIR

5% of each corpus's targets are changed to another row's. The precision is that of as many suspects
as were changed. The corpora's own wrong labels count against it.
"""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import parser, print_table
from supertopics.core.corpus import Corpus
from supertopics.core.errors import collecting_warnings
from supertopics.evaluation.labels.suspects import find_suspects
from supertopics.jobs.analyze import open_corpus
from supertopics.jobs.fitting import count_words
from supertopics.jobs.reading import screen_texts
from supertopics.jobs.settings import Settings
from supertopics.models.passages import PassageTopics

CORPORA: dict[str, dict[str, Any]] = {
    "requests_train.csv.gz": {"text": "text", "target": "intent"},
    "restaurants_train.csv.gz": {"text": "review", "target": "stars", "group": "original"},
    "reuters_train.jsonl.gz": {"text": ["title", "body"], "target": "topics"},
}
# Encoding the long news stories would take most of the time.
ENCODED = ("requests_train.csv.gz", "restaurants_train.csv.gz")


def read(path: Path, cache: Path) -> dict[str, Corpus]:
    """The corpus as the word models have it and, for some, as the passage model does."""
    settings = Settings.of(**CORPORA[path.name])
    with collecting_warnings(silent=True), open_corpus(path, settings) as corpus:
        corpus = screen_texts(corpus, keep_boilerplate=False)
        vectorizer, corpus = count_words(
            corpus, corpus.has_text, settings.counting, corpus.positions
        )
    if path.name not in ENCODED:
        return {"words": corpus}
    return {"words": corpus, "passages": PassageTopics(cache_dir=cache).prepare(corpus, vectorizer)}


def measure(corpus: Corpus, seed: int) -> tuple[float, float, float]:
    """The precision, the share of the changed rows that is listed at all, and the seconds."""
    target, rng = corpus.target, np.random.default_rng(seed)
    assert target is not None
    sources = np.arange(len(corpus))
    changed = pd.Series(sources[corpus.labelled]).sample(frac=0.05, random_state=rng).to_numpy()
    for row in changed:
        differs = (target.outcomes != target.outcomes[row]).any(axis=1) & corpus.labelled
        sources[row] = rng.choice(np.flatnonzero(differs))
    started = time.process_time()
    found = find_suspects(replace(corpus, target=target.take(sources)), seed).table["position"]
    hits = found.isin(changed) / len(changed)
    return hits[: len(changed)].sum(), hits.sum(), time.process_time() - started


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--cache", type=Path, help="of embeddings; by default under --out")
    given = options.parse_args()
    rows = [
        [name, kind, *np.mean([measure(corpus, seed) for seed in range(3)], axis=0)]
        for name in CORPORA
        for kind, corpus in read(given.data / name, given.cache or given.out / "embeddings").items()
    ]
    print_table(["corpus", "from", "precision", "listed", "CPU seconds"], rows)


if __name__ == "__main__":
    main()
