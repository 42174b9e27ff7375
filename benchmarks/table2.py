"""Rebuild the LANTM paper's Table 2 beside the published figures. A rerun resumes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import supertopics as st
from benchmarks.common import load_paper_corpus, parser, print_table, remembered
from benchmarks.measures import measure
from supertopics import plots

EPOCHS = 100
# λ_ECR, from section 5.1.3 of the paper.
CLUSTER_WEIGHTS = {"20NG": 250.0, "IMDB": 100.0, "Yahoo": 60.0}
# Corpus, K, seeds.
BLOCKS = [("20NG", 50, 3), ("IMDB", 50, 1), ("Yahoo", 50, 1), ("20NG", 100, 1)]
DEFAULT, LONG = "LANTM, our defaults", "LANTM+ECRTM, 400 epochs"
# ARI / purity / NMI by k-means, then by top topic. The paper's Yahoo block was not to be had.
PUBLISHED = {
    ("20NG", 50): {
        "sLDA": ".121 / .457 / .484 | .324 / .581 / .490",
        "SCHOLAR": ".040 / .357 / .391 | .316 / .629 / .541",
        "ETM": ".232 / .492 / .501 | .265 / .529 / .429",
        "LANTM+ETM": ".333 / .584 / .560 | .312 / .624 / .507",
        "ECRTM": ".101 / .423 / .466 | .389 / .574 / .521",
        "LANTM+ECRTM": ".370 / .595 / .578 | .415 / .635 / .573",
        LONG: ".370 / .595 / .578 | .415 / .635 / .573",
    },
    ("IMDB", 50): {
        "sLDA": ".033 / .709 / .082 | .009 / .676 / .046",
        "SCHOLAR": ".050 / .675 / .105 | .017 / .757 / .086",
        "ETM": ".020 / .681 / .057 | .007 / .656 / .039",
        "LANTM+ETM": ".033 / .729 / .092 | .012 / .685 / .054",
        "ECRTM": ".032 / .667 / .073 | .013 / .686 / .055",
        "LANTM+ECRTM": ".055 / .782 / .123 | .030 / .742 / .088",
    },
    ("20NG", 100): {
        "SCHOLAR": ".011 / .231 / .276 | .223 / .637 / .522",
        "ETM": ".142 / .420 / .479 | .186 / .558 / .430",
        "LANTM+ETM": ".426 / .631 / .607 | .223 / .684 / .521",
        "ECRTM": ".049 / .317 / .377 | .322 / .559 / .487",
        "LANTM+ECRTM": ".338 / .623 / .607 | .444 / .689 / .599",
    },
}


def models(corpus: str) -> dict[str, Callable[..., Any]]:
    paper: dict[str, Any] = {"recipe": "paper", "max_epochs": EPOCHS}
    clustered = paper | {"penalty_weight": CLUSTER_WEIGHTS[corpus]}
    return {
        "sLDA": st.SLDAClassifier,
        "SCHOLAR": partial(st.SCHOLAR, **paper),
        "ProdLDA": partial(st.ProdLDA, **paper),
        "ETM": partial(st.ETM, **paper),
        "LANTM+ETM": partial(st.LANTM.from_paper, "etm", **paper),
        "ECRTM": partial(st.ECRTM, **clustered),
        "LANTM+ECRTM": partial(st.LANTM.from_paper, "ecrtm", **clustered),
        LONG: partial(st.LANTM.from_paper, "ecrtm"),
        DEFAULT: st.LANTM,
    }


def run(data: Path, out: Path, name: str, corpus: str, n_topics: int, seed: int) -> dict[str, Any]:
    def fit_and_measure() -> dict[str, Any]:
        print(f"Fitting {name} on {corpus}, K = {n_topics}, seed {seed}", flush=True)
        documents = load_paper_corpus(data, corpus)
        model = models(corpus)[name](n_topics=n_topics, random_state=seed)
        return measure(model.fit(documents.train, documents.train_labels), documents)

    stem = "".join(letter if letter.isalnum() else "-" for letter in name)
    return remembered(out / "table2" / f"{stem}-{corpus}-{n_topics}-{seed}.json", fit_and_measure)


def mean_and_spread(runs: pd.DataFrame, *columns: str) -> str:
    if runs[list(columns)].isna().any(axis=None):
        return ""
    cells = [
        f"{runs[column].mean():.3f}" + (f"±{runs[column].std():.3f}" if len(runs) > 1 else "")
        for column in columns
    ]
    return " / ".join(cells).replace("0.", ".")


def print_block(corpus: str, n_topics: int, results: dict[str, pd.DataFrame]) -> None:
    print(f"{corpus}, K = {n_topics}\n")
    header = ["Model", "k-means", "top", "published k-means | published top", "TD / NPMI"]
    rows = [
        [
            name,
            mean_and_spread(runs, "kmeans_ari", "kmeans_purity", "kmeans_nmi"),
            mean_and_spread(runs, "top_ari", "top_purity", "top_nmi"),
            PUBLISHED.get((corpus, n_topics), {}).get(name, " | "),
            mean_and_spread(runs, "diversity", "npmi"),
            mean_and_spread(runs, "alone_accuracy") if "alone_accuracy" in runs else "",
        ]
        for name, runs in results.items()
    ]
    print_table(" | ".join([*header, "Accuracy, topics alone"]).split(" | "), rows)


def print_defaults(defaults: dict[str, pd.DataFrame]) -> None:
    columns = {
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
    rows = [
        [title, *(float(runs[column].mean()) for runs in defaults.values())]
        for title, column in columns.items()
    ]
    print_table([f"{DEFAULT}, K = 50", *defaults], rows)


def main() -> None:
    options = parser(__doc__)
    options.add_argument(
        "--only", nargs="+", choices=list(models("20NG")), help="just these models"
    )
    arguments = options.parse_args()
    defaults = {}
    for corpus, n_topics, n_seeds in BLOCKS:
        results = {}
        for name in arguments.only or models(corpus):
            seeds = {DEFAULT: 3 if n_topics == 50 else 1, LONG: int(n_seeds == 3)}.get(
                name, n_seeds
            )
            fit = partial(run, arguments.data, arguments.out, name, corpus, n_topics)
            if seeds:
                results[name] = pd.DataFrame([fit(seed) for seed in range(seeds)])
        if not results:
            continue
        print_block(corpus, n_topics, results)
        if DEFAULT in results and n_topics == 50:
            defaults[corpus] = results[DEFAULT]
        points = pd.DataFrame(
            [(name, np.mean(r["npmi"]), np.mean(r["diversity"])) for name, r in results.items()],
            columns=["model", "coherence", "diversity"],
        )
        figure = plots.coherence_against_diversity(points)
        figure.savefig(arguments.out / f"table2-{corpus}-{n_topics}.png", dpi=150)
    if defaults:
        print_defaults(defaults)


if __name__ == "__main__":
    main()
