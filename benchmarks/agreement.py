"""How well the passage model's themes and sentiments agree with the codes that people gave.

    python -m benchmarks.agreement --data DIR [--corpora hotels laptops] [--parts codebook]

drafted    with no codebook: the F1 of the theme or parent that best matches each of people's,
           chosen on the other half of the texts; and of the one that a reader would pick by name
bertopic   the same for BERTopic, on the same passages and vectors: 50 topics, outliers reassigned
codebook   macro F1, given each theme's name and one line
corrected  the same after 200 random checks, on the other texts; and that of a logistic regression
           on the texts' vectors and words, which learns from the same checks
sentiment  F1 of `complaint`, on sentences that people marked

A fit sees the texts and the writer's rating, and never the codes. "By name" needs the extra
`encoders`, for a reader that the product doesn't use.
"""

import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize

import supertopics as st
from benchmarks.common import parser, print_table
from supertopics.core.arrays import Array
from supertopics.models.passages.vectors import membership
from supertopics.text.encoders import embed, open_encoder
from supertopics.text.passages import split_passages

CORPORA = ["hotels", "laptops", "airline", "patients"]
MOST_THEMES, N_CHECKS = 50, 200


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
        return self.matched(found)

    def bertopic(self) -> dict[str, float]:
        from bertopic import BERTopic
        from umap import UMAP

        passages = split_passages(self.rows["text"].tolist())
        texts, vectors = passages.texts.tolist(), self.vectors(passages.texts)
        # Its own settings but for a seed, and names without stop words.
        space = UMAP(n_neighbors=15, n_components=5, min_dist=0, metric="cosine", random_state=0)
        words = CountVectorizer(stop_words="english")
        model = BERTopic(umap_model=space, vectorizer_model=words, nr_topics=MOST_THEMES + 1)
        topics = model.fit(texts, vectors).topics_
        topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
        found = pd.crosstab(passages.row, np.array(topics)).reindex(self.rows.index, fill_value=0)
        found.columns = [" ".join(w for w, _ in model.get_topic(n)[:4]) for n in found.columns]
        return {f"BERTopic's {name}": f1 for name, f1 in self.matched(found.clip(upper=1)).items()}

    def vectors(self, texts: Array) -> Array:
        return embed(open_encoder(), texts, cache_dir=self.cache_dir)

    def matched(self, found: pd.DataFrame) -> dict[str, float]:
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

    def corrected(self) -> dict[str, float]:
        result = self.fit(with_codebook=True)
        rows = (sheet := result.sample(N_CHECKS))["row"].to_numpy() - 1
        result = result.with_corrections(sheet.assign(themes=self.rows["themes"].to_numpy()[rows]))
        ours = indicator(result.documents["themes"], self.book["theme"].tolist()).to_numpy()
        passages = split_passages(texts := self.rows["text"].tolist())
        sums = membership(passages.row, len(texts)) @ self.vectors(passages.texts)
        words = TfidfVectorizer(sublinear_tf=True).fit_transform(texts)
        features = sparse.hstack([normalize(sums), words], format="csr")
        theirs = np.zeros_like(ours)
        for theme, truth in enumerate(self.truth[rows].T):
            if truth.any():
                model = LogisticRegression(class_weight="balanced").fit(features[rows], truth)
                theirs[:, theme] = model.predict(features)
        others = np.delete(np.arange(len(texts)), rows)
        return {
            name: every_f1(found[others], self.truth[others]).diagonal().mean()
            for name, found in {"corrected": ours, "a classifier": theirs}.items()
        }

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
    parts = ["drafted", "bertopic", "codebook", "corrected", "sentiment"]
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
