"""Rebuild a block of the LANTM paper's Table 2 beside the published figures. A rerun resumes."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

import supertopics as st
from benchmarks.common import load_paper_corpus, parser, print_table, remembered
from benchmarks.measures import measure
from supertopics import plots

# λ_ECR, from section 5.1.3 of the paper.
CLUSTER_WEIGHTS = {"20NG": 250.0, "IMDB": 100.0, "Yahoo": 60.0}
# ARI / purity / NMI by k-means, then by top topic. The paper's Yahoo block was not to be had.
PUBLISHED = {
    ("20NG", 50): {
        "sLDA": ".121 / .457 / .484 | .324 / .581 / .490",
        "SCHOLAR": ".040 / .357 / .391 | .316 / .629 / .541",
        "ETM": ".232 / .492 / .501 | .265 / .529 / .429",
        "LANTM+ETM": ".333 / .584 / .560 | .312 / .624 / .507",
        "ECRTM": ".101 / .423 / .466 | .389 / .574 / .521",
        "LANTM+ECRTM": ".370 / .595 / .578 | .415 / .635 / .573",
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


def models(corpus: str, epochs: int) -> dict[str, Callable[..., Any]]:
    paper: dict[str, Any] = {"recipe": "paper", "max_epochs": epochs}
    clustered = paper | {"penalty_weight": CLUSTER_WEIGHTS[corpus]}
    return {
        "sLDA": st.SLDAClassifier,
        "SCHOLAR": partial(st.SCHOLAR, **paper),
        "ProdLDA": partial(st.ProdLDA, **paper),
        "ETM": partial(st.ETM, **paper),
        "LANTM+ETM": partial(st.LANTM.from_paper, "etm", **paper),
        "ECRTM": partial(st.ECRTM, **clustered),
        "LANTM+ECRTM": partial(st.LANTM.from_paper, "ecrtm", **clustered),
    }


def run(block: Namespace, name: str, seed: int) -> dict[str, Any]:
    def fit_and_measure() -> dict[str, Any]:
        print(f"Fitting {name}, seed {seed}", flush=True)
        corpus = load_paper_corpus(block.data, block.corpus)
        model = models(block.corpus, block.epochs)[name](n_topics=block.topics, random_state=seed)
        return measure(model.fit(corpus.train, corpus.train_labels), corpus)

    stem = f"{name}-{block.corpus}-{block.topics}-{block.epochs}-{seed}"
    return remembered(block.out / "table2" / f"{stem}.json", fit_and_measure)


def means(runs: pd.DataFrame, *columns: str) -> str:
    return " / ".join(f"{runs[column].mean():.3f}" for column in columns).replace("0.", ".")


def print_block(results: dict[str, pd.DataFrame], published: dict[str, str]) -> None:
    header = ["Model", "k-means", "top", "published k-means", "published top", "TD / NPMI"]
    rows = [
        [
            name,
            means(runs, "kmeans_ari", "kmeans_purity", "kmeans_nmi"),
            means(runs, "top_ari", "top_purity", "top_nmi"),
            published.get(name, " | "),
            means(runs, "diversity", "npmi"),
            ", ".join(f"{purity:.3f}" for purity in runs["top_purity"]).replace("0.", "."),
        ]
        for name, runs in results.items()
    ]
    print_table([*header, "Top purity by seed"], rows)


def main() -> None:
    options = parser(__doc__)
    names = list(models("20NG", 1))
    options.add_argument("--corpus", choices=list(CLUSTER_WEIGHTS), default="20NG")
    options.add_argument("--topics", type=int, default=50)
    options.add_argument("--epochs", type=int, default=100)
    options.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    options.add_argument("--only", nargs="+", choices=names, default=names, metavar="MODEL")
    block = options.parse_args()
    results = {
        name: pd.DataFrame([run(block, name, seed) for seed in block.seeds]) for name in block.only
    }
    print_block(results, PUBLISHED.get((block.corpus, block.topics), {}))
    points = pd.DataFrame(
        [(name, runs["npmi"].mean(), runs["diversity"].mean()) for name, runs in results.items()],
        columns=["model", "coherence", "diversity"],
    )
    figure = plots.coherence_against_diversity(points)
    figure.savefig(block.out / f"table2-{block.corpus}-{block.topics}.png", dpi=150)


if __name__ == "__main__":
    main()
