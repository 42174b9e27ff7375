"""What each encoder's vectors are worth to a linear model, and what they cost.

    python -m benchmarks.encoding_choice --data DIR [--encoders NAME ...]

Only train files are read. Requests: five rows an intent train a logistic regression, and five
others score it. Restaurants: five-fold R² of a ridge regression on 800 reviews' mean vectors.
"""

import time

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import parser, print_table
from supertopics.text.encoders import (
    DEFAULT_ENCODER,
    Encoder,
    embed,
    open_encoder,
    open_tone_encoder,
)
from supertopics.text.passages import split_passages

ENCODERS = [DEFAULT_ENCODER, "sentence-transformers/all-MiniLM-L12-v2", "intfloat/e5-small-v2"]


def measure(
    name: str, encoder: Encoder, requests: pd.DataFrame, reviews: pd.DataFrame
) -> list[object]:
    passages = split_passages(reviews["review"])
    start = time.process_time()
    asked, said = embed(encoder, requests["text"].tolist()), embed(encoder, passages.texts)
    rate = (len(asked) + len(said)) / (time.process_time() - start)
    trains, intents = requests.groupby("intent").cumcount().to_numpy() < 5, requests["intent"]
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    accuracy = classifier.fit(asked[trains], intents[trains]).score(
        asked[~trains], intents[~trains]
    )
    means = pd.DataFrame(said).groupby(passages.row).mean()
    stars = reviews["stars"].iloc[means.index]
    r2 = cross_val_score(RidgeCV(np.logspace(-3, 2, 11)), means, stars).mean()
    return [name, float(accuracy), float(r2), round(rate)]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--encoders", nargs="+", default=ENCODERS)
    given = options.parse_args()
    requests = pd.read_csv(given.data / "requests_train.csv.gz")
    reviews = pd.read_csv(given.data / "restaurants_train.csv.gz").drop_duplicates("original")
    samples = (
        requests.groupby("intent").sample(10, random_state=0),
        reviews.sample(800, random_state=0),
    )
    header = ["Encoder", "Requests, accuracy", "Restaurants, R²", "Passages a CPU second"]
    encoders = {name: open_encoder(name) for name in given.encoders}
    encoders["its first eight layers"] = open_tone_encoder()
    print_table(header, [measure(*named, *samples) for named in encoders.items()])


if __name__ == "__main__":
    main()
