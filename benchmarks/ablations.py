"""The LANTM paper's ablations of γ₁ and γ₂ on 20NG: its Table 3 and Figures 5 to 7. Resumes."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import supertopics as st
from benchmarks.common import load_paper_corpus, parser, print_table, remembered
from benchmarks.measures import measure
from supertopics import plots

TRANSPORT_WEIGHTS = (0.0, 0.1, 1.0, 3.0, 5.0, 7.0, 9.0)
PSEUDO_DOCUMENT_WEIGHTS = (0.0, 0.1, 0.4, 0.8, 1.0)
PUBLISHED_WEIGHTS = (5.0, 0.4)
# Table 3 of the paper: top purity and NMI by γ₁.
PUBLISHED = {
    1: ".631 / .578",
    3: ".627 / .573",
    5: ".635 / .573",
    7: ".638 / .575",
    9: ".592 / .547",
}
CLUSTERING = [f"{by}_{score}" for by in ("kmeans", "top") for score in ("ari", "purity", "nmi")]
MEASURES = ["npmi", "diversity", *CLUSTERING, "entropy"]


def run(data: Path, out: Path, epochs: int, weights: tuple[float, float]) -> dict[str, Any]:
    def fit_and_measure() -> dict[str, Any]:
        print(f"Fitting with γ₁, γ₂ = {weights}", flush=True)
        corpus = load_paper_corpus(data, "20NG")
        model = st.LANTM.from_paper(
            "ecrtm",
            max_epochs=epochs,
            transport_weight=weights[0],
            pseudo_document_weight=weights[1],
            random_state=0,
        )
        return measure(model.fit(corpus.train, corpus.train_labels), corpus)

    name = f"{epochs}-{weights[0]}-{weights[1]}.json"
    return remembered(out / "ablations" / name, fit_and_measure)


def draw_figures(by_first: dict[float, Any], by_second: dict[float, Any], out: Path) -> None:
    steps = Figure(figsize=(6, 4), layout="constrained")
    axes = steps.subplots()
    for weight, result in by_first.items():
        axes.plot(result["sinkhorn_steps"], label=f"γ₁ = {weight:g}")
    axes.set(xlabel="epoch", ylabel="Sinkhorn steps from a cold start")
    steps.legend(loc="outside right upper")
    steps.savefig(out / "figure5.png", dpi=150)

    curves = Figure(figsize=(9, 7), layout="constrained")
    for axes, name in zip(curves.subplots(3, 3).flat, MEASURES, strict=True):
        axes.plot(list(by_second), [result[name] for result in by_second.values()], "o-")
        axes.set(xlabel="γ₂", title=name.replace("_", " "))
    curves.savefig(out / "figure6.png", dpi=150)

    maps = Figure(figsize=(18, 10), layout="constrained")
    for axes, weight in zip(maps.subplots(2, 2).flat, PSEUDO_DOCUMENT_WEIGHTS, strict=False):
        plots.heat_map(np.array(by_second[weight]["label_topic"]), ax=axes)
        axes.set_title(f"γ₂ = {weight:g}, entropy {by_second[weight]['entropy']:.2f}")
    maps.savefig(out / "figure7.png", dpi=120)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--epochs", type=int, default=100)
    arguments = options.parse_args()
    where = arguments.data, arguments.out, arguments.epochs
    first, second = PUBLISHED_WEIGHTS
    by_second = {weight: run(*where, (first, weight)) for weight in PSEUDO_DOCUMENT_WEIGHTS}
    by_first = {weight: run(*where, (weight, second)) for weight in TRANSPORT_WEIGHTS}
    header = [name.replace("_", " ") for name in MEASURES]
    print_table(
        ["γ₁", *header, "Sinkhorn steps, last 10 epochs", "published top purity / NMI"],
        [
            [
                f"{weight:g}",
                *(result[name] for name in MEASURES),
                round(np.mean(result["sinkhorn_steps"][-10:])),
                PUBLISHED.get(int(weight), ""),
            ]
            for weight, result in by_first.items()
        ],
    )
    print_table(
        ["γ₂", *header],
        [
            [f"{weight:g}", *(result[name] for name in MEASURES)]
            for weight, result in by_second.items()
        ],
    )
    draw_figures(by_first, by_second, arguments.out)


if __name__ == "__main__":
    main()
