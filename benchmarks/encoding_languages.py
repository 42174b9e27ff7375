"""The passage model on Chinese and German, with the multilingual encoder and the English one.

    python -m benchmarks.encoding_languages --data DIR

Samples of short texts, each scored on its held-out fifth.
"""

import warnings
from pathlib import Path

import pandas as pd

import supertopics as st
from benchmarks.common import parser, print_table
from supertopics.text.encoders import DEFAULT_ENCODER, MULTILINGUAL_ENCODER


def chinese_reviews(data: Path) -> pd.DataFrame:
    table = pd.read_csv(data / "chinese_hotels.csv").dropna().rename(columns={"review": "text"})
    return table[table["text"].str.len() <= 60].sample(800, random_state=0)


def german_openings(data: Path) -> pd.DataFrame:
    names = ["label", "text"]
    table = pd.read_csv(data / "german_news.csv", sep=";", quotechar="'", names=names)
    table = table.sample(900, random_state=0)
    sentences = table["text"].str.split(r"(?<=[a-z]{3}\.) ", n=2, regex=True)
    return table.assign(text=sentences.str[:2].str.join(" "))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--cache", type=Path, help="a folder for embeddings")
    given = options.parse_args()
    warnings.simplefilter("ignore", st.SupertopicsWarning)
    rows = []
    for corpus in (chinese_reviews, german_openings):
        scores = []
        for encoder in (MULTILINGUAL_ENCODER, DEFAULT_ENCODER):
            model = st.PassageClassifier(encoder=encoder, cache_dir=given.cache)
            result = st.analyze(corpus(given.data), text="text", target="label", model=model)
            scores.append(result.metrics["holdout"]["accuracy"])
            if encoder == MULTILINGUAL_ENCODER:
                print(corpus.__name__, "; ".join(result.topics["name"]))
        baselines = result.metrics["baselines"]
        scores += [baselines[name]["accuracy"] for name in ("tfidf", "trivial")]
        rows.append([corpus.__name__, baselines["tfidf"]["n"], *scores])
    print_table(["Corpus", "Held out", "Multilingual", "English", "TF-IDF", "Commonest"], rows)


if __name__ == "__main__":
    main()
