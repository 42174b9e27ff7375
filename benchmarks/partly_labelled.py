"""Accuracy on 20NG against the share of training labels kept, with and without the other rows."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import supertopics as st
from benchmarks.common import load_paper_corpus, parser, print_table, remembered

SHARES = (0.01, 0.05, 0.2)


def accuracies(data: Path, share: float, draw: int) -> dict[str, float]:
    print(f"Fitting with {share:.0%} labelled, draw {draw}", flush=True)
    corpus = load_paper_corpus(data, "20NG")
    n_rows, test = len(corpus.train_labels), (corpus.test, corpus.test_labels)
    kept = np.random.default_rng(draw).permutation(n_rows) < round(share * n_rows)
    everything = corpus.train, np.where(kept, corpus.train_labels, np.nan)
    labelled = corpus.train[kept], corpus.train_labels[kept]
    lantm = st.LANTM(50, random_state=draw).fit(*everything)
    scores = {"LANTM": lantm.score(*test)}
    scores["its topics alone"] = lantm.set_params(label_inference="elbo").score(*test)
    scores["LANTM, labelled rows only"] = (
        st.LANTM(50, random_state=draw).fit(*labelled).score(*test)
    )
    rival = make_pipeline(
        TfidfTransformer(sublinear_tf=True), LogisticRegression(C=30, max_iter=300)
    )
    return scores | {"TF-IDF logistic": rival.fit(*labelled).score(*test)}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--draws", type=int, default=1, help="of the labels that are kept")
    arguments = options.parse_args()
    means = {}
    for share in SHARES:
        draws = [
            remembered(
                arguments.out / "partly_labelled" / f"{share}-{draw}.json",
                partial(accuracies, arguments.data, share, draw),
            )
            for draw in range(arguments.draws)
        ]
        means[share] = pd.DataFrame(draws).mean()
    table = pd.DataFrame(means).T
    rows = [[f"{share:.0%}", *row] for share, row in table.iterrows()]
    print_table(["Labelled", *table.columns], rows)
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = table.plot(ax=figure.subplots(), logx=True, marker="o")
    axes.set_xticks(SHARES, [f"{share:.0%}" for share in SHARES])
    axes.set(xlabel="training documents labelled", ylabel="test accuracy")
    figure.savefig(arguments.out / "partly_labelled.png", dpi=150)


if __name__ == "__main__":
    main()
