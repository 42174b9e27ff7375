"""What finding and assigning passages adds to an sLDA fit, on short texts and on long ones."""

import time

import pandas as pd

import supertopics as st
from benchmarks.common import parser, print_table
from supertopics.core.corpus import Corpus

CORPORA = {"restaurants": "stars", "film_ratings": "rating"}


def measure(table: pd.DataFrame, target: str) -> list:
    """CPU seconds to count and fit, and then for the passages."""
    texts = list(table["review"])
    start = time.process_time()
    vectorizer = st.Vectorizer()
    counts = vectorizer.fit_transform(texts)
    model = st.SLDARegressor(exclusivity=1.0, random_state=0).fit(counts, table[target])
    model.predict(counts)
    fitted = time.process_time()
    passages = model.assign_passages(model.prepare(Corpus(texts, counts=counts), vectorizer))
    fit, added = fitted - start, time.process_time() - fitted
    mentions = passages.mentions(len(texts), len(model.topic_word_))
    shape = [len(passages.row) / len(texts), mentions.sum(axis=1).mean()]
    assigned = (passages.topic >= 0).mean()
    return [*(f"{n:.1f}" for n in shape), f"{assigned:.0%}", f"{fit:.1f}", f"{added / fit:.0%}"]


def main() -> None:
    data = parser(__doc__).parse_args().data
    rows = [
        [name, *measure(pd.read_csv(data / f"{name}_train.csv.gz"), target)]
        for name, target in CORPORA.items()
    ]
    header = ["Corpus", "Passages a text", "Mentions a text", "Assigned", "Fit (CPU s)", "Added"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
