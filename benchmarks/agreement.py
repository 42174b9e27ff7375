"""How well the passage model's themes and sentiments agree with the codes that people gave.

    python -m benchmarks.agreement --data DIR [--corpora hotels laptops] [--parts codebook]

drafted    with no codebook: the F1 of the theme or parent that best matches each of people's,
           chosen on the other half of the texts; and of the one that a reader would pick by name
codebook   macro F1, given each theme's name and one line
sentiment  F1 of `complaint`, on sentences that people marked

A fit sees the texts and the writer's rating, and never the codes. "By name" needs the extra
`encoders`, for a reader that the product doesn't use.
"""

import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import supertopics as st
from benchmarks.common import parser, print_table
from supertopics.core.arrays import Array

CORPORA = ["hotels", "laptops", "airline", "patients"]
MOST_THEMES = 50


def indicator(cells: pd.Series, names: list[str]) -> pd.DataFrame:
    return cells.fillna("").str.get_dummies("|").reindex(columns=names, fill_value=0)


def every_f1(found: Array, truth: Array) -> Array:
    """(found themes, people's themes)"""
    return 2 * (found.T @ truth) / np.maximum(np.add.outer(found.sum(0), truth.sum(0)), 1)


@cache
def reader():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer("sentence-transformers/all-mpnet-base-v2")


def read(texts) -> Array:
    return reader().encode(list(texts), normalize_embeddings=True)


class Coded:
    def __init__(self, folder: Path, name: str, cache_dir: Path) -> None:
        self.stem, self.cache_dir = folder / "coded" / name, cache_dir
        self.rows, self.book = self.table(".csv.gz"), self.table("_codebook.csv")
        self.truth = indicator(self.rows["themes"], self.book["theme"].tolist()).to_numpy()
        self.fits: dict[bool, st.Analysis] = {}

    def table(self, ending: str) -> pd.DataFrame:
        return pd.read_csv(f"{self.stem}{ending}", keep_default_na=False)

    def fit(self, *, with_codebook: bool = False) -> st.Analysis:
        options = {"target": "rating", "task": "number"} if "rating" in self.rows else {}
        options |= {"codebook": self.book} if with_codebook else {}
        if with_codebook not in self.fits:
            self.fits[with_codebook] = st.analyze(
                self.rows, text="text", model="passages", cache_dir=self.cache_dir, **options
            )
        return self.fits[with_codebook]

    def drafted(self) -> dict[str, float]:
        result = self.fit()
        found = indicator(result.documents["themes"], result.themes["theme"].tolist())
        for parent, children in result.themes.groupby("parent")["theme"]:
            if parent:
                found[parent] = found[children].max(axis=1)
        found = found[found.sum().nlargest(MOST_THEMES).index]
        each, matrix = np.arange(len(self.book)), found.to_numpy()
        even, odd = (every_f1(matrix[half::2], self.truth[half::2]) for half in (0, 1))
        lines = self.book["theme"] + ": " + self.book["description"]
        picked = (read(found.columns) @ (read(self.book["theme"]) + read(lines)).T).argmax(axis=0)
        return {
            "best match": np.mean([even[odd.argmax(0), each], odd[even.argmax(0), each]]),
            "by name": every_f1(matrix, self.truth)[picked, each].mean(),
        }

    def codebook(self) -> dict[str, float]:
        cells = self.fit(with_codebook=True).documents["themes"]
        found = indicator(cells, self.book["theme"].tolist()).to_numpy()
        return {"codebook": every_f1(found, self.truth).diagonal().mean()}

    def sentiment(self) -> dict[str, float]:
        """A sentence has the sentiment of its longest passage."""
        if not Path(f"{self.stem}_sentences.csv.gz").exists():
            return {}
        sentences, model = self.table("_sentences.csv.gz"), self.fit().model
        model.estimator.set_params(cache_dir=self.cache_dir)
        passages = model.predict_passages(sentences["text"].tolist())
        longest = passages.loc[
            (passages["end"] - passages["start"]).groupby(passages["row"]).idxmax()
        ]
        found = longest.set_index("row")["sentiment"].reindex(sentences.index + 1)
        return {"complaints": f1_score(sentences["sentiment"] == "complaint", found == "complaint")}


def main() -> None:
    parts = ["drafted", "codebook", "sentiment"]
    options = parser(__doc__)
    options.add_argument("--corpora", nargs="+", default=CORPORA, choices=[*CORPORA, "hotels_id"])
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options.add_argument("--cache", type=Path, help="of embeddings; by default under --out")
    given = options.parse_args()
    warnings.simplefilter("ignore", st.SupertopicsWarning)
    scores: dict[str, dict[str, float]] = {}
    for name in given.corpora:
        corpus = Coded(given.data, name, given.cache or given.out / "embeddings")
        scores[name] = {k: v for part in given.parts for k, v in getattr(corpus, part)().items()}
    table = pd.DataFrame(scores)
    print_table(["measure", *table, "mean"], table.assign(mean=table.mean(axis=1)).itertuples())


if __name__ == "__main__":
    main()
