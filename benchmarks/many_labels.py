"""sLDA's accuracy and memory as the same requests are cut into ever more labels. Unix only."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer

import supertopics as st
from benchmarks.common import command, parser, print_table
from supertopics.core.arrays import Array


def ranks(table: pd.DataFrame) -> Array:
    """Each row's place by its domain, its intent, and that intent's first component."""
    classes = pd.factorize(table["domain"] + table["intent"], sort=True)[0]
    weights = TfidfTransformer().fit_transform(st.Vectorizer().fit_transform(table["text"]))
    places = np.zeros(len(classes))
    for rows in (classes == label for label in np.unique(classes)):
        places[rows] = TruncatedSVD(2, random_state=0).fit_transform(weights[rows])[:, 1]
    return np.argsort(np.lexsort((places, classes)))


def measure(table: pd.DataFrame, scratch: Path) -> list[object]:
    table.to_csv(file := scratch / "requests.csv", index=False)
    options = "--text", "text", "--target", "label", "--model", "slda"
    cost = command("fit", file, *options, "--out", scratch / "out")
    metrics = json.loads((scratch / "out" / "metrics.json").read_text(encoding="utf-8"))
    scores = metrics["holdout"], metrics["topics_alone"], metrics["baselines"]["tfidf"]
    costs = f"{cost.cpu_seconds:.0f}", f"{cost.gigabytes:.1f}"
    return [*(entry["accuracy"] for entry in scores), *costs]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--labels", nargs="+", type=int, default=[200, 2000])
    arguments, rows = options.parse_args(), []
    table = pd.read_csv(arguments.data / "requests_train.csv.gz", keep_default_na=False)
    places = ranks(table)
    for n_labels in arguments.labels:
        labels = [f"label {number}" for number in places * n_labels // len(table)]
        with tempfile.TemporaryDirectory() as scratch:
            rows.append([n_labels, *measure(table.assign(label=labels), Path(scratch))])
    print_table(["Labels", "Accuracy", "Topics alone", "TF-IDF", "CPU seconds", "Peak GB"], rows)


if __name__ == "__main__":
    main()
