"""LANTM's defaults on the paper's corpora, and its stability on film reviews. A rerun resumes."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import supertopics as st
from benchmarks.common import load_paper_corpus, parser, print_table, remembered
from benchmarks.measures import measure
from supertopics.evaluation.topics.measures import topic_stability

SEEDS = range(3)
REVIEWS = {
    "films": ("film_ratings_train.csv.gz", "rating"),
    "restaurants": ("restaurants_train.csv.gz", "stars"),
}
N_REVIEWS = 1600
ROWS = {
    "Accuracy": "accuracy",
    "Accuracy, topics alone": "alone_accuracy",
    "Top purity": "top_purity",
    "Top purity, topics alone": "alone_purity",
    "Top NMI": "top_nmi",
    "TD": "diversity",
    "TD × NPMI": "quality",
    "Calibration error": "calibration_error",
    "Topics with polarity ≥ 0.3": "polar_topics",
    "Topics with polarity ≤ 0.05": "neutral_topics",
    "Epochs": "epochs",
}


def on_paper_corpus(data: Path, name: str, seed: int) -> dict[str, Any]:
    corpus = load_paper_corpus(data, name)
    return measure(st.LANTM(50, random_state=seed).fit(corpus.train, corpus.train_labels), corpus)


def verdicts(data: Path, name: str) -> pd.DataFrame:
    """Each `review`, with the third of the scores in which it lies as its `verdict`."""
    source, score = REVIEWS[name]
    table = pd.read_csv(data / source)
    thirds = np.searchsorted(table[score].quantile([1 / 3, 2 / 3]), table[score])
    return table[["review"]].assign(verdict=np.array(["poor", "fair", "good"])[thirds])


def on_films(data: Path) -> dict[str, Any]:
    table = verdicts(data, "films")
    train, rest = table[:N_REVIEWS], table[N_REVIEWS:]
    vectorizer = st.Vectorizer()
    counts, new = vectorizer.fit_transform(train["review"]), vectorizer.transform(rest["review"])
    fits = [st.LANTM(random_state=seed).fit(counts, train["verdict"]) for seed in SEEDS]
    return {
        "Agreement of each pair of seeds": [
            topic_stability(first.topic_word_, [second.topic_word_]).mean()
            for number, first in enumerate(fits)
            for second in fits[number + 1 :]
        ],
        "Accuracy of each seed": [fit.score(new, rest["verdict"]) for fit in fits],
    }


def main() -> None:
    arguments = parser(__doc__).parse_args()
    data, out = arguments.data, arguments.out / "neural_defaults"
    films = remembered(out / "films.json", partial(on_films, data))
    results = {
        name: pd.DataFrame(
            remembered(out / f"{name}-{seed}.json", partial(on_paper_corpus, data, name, seed))
            for seed in SEEDS
        )
        for name in ("20NG", "IMDB", "Yahoo")
    }
    print_table(
        ["K = 50", *results],
        [[title, *(runs[key].mean() for runs in results.values())] for title, key in ROWS.items()],
    )
    print("IMDB's top purity by seed:", results["IMDB"]["top_purity"].round(3).tolist())
    for title, values in films.items():
        print(f"Film reviews. {title}:", np.round(values, 3).tolist())


if __name__ == "__main__":
    main()
