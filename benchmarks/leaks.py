"""With random labels and five near-copies of each text, nothing should be found.

Each run draws 150 survey answers, gives each a random label, and writes each as a filled-in
template, a forward, a retweet, and twice with a word changed.
"""

import warnings

import numpy as np
import pandas as pd

import supertopics as st
from benchmarks.common import parser, print_table

N_ORIGINALS, N_WORDS = 150, 40
NAMES = ["Ann", "Ben", "Carla", "Dev", "Elena", "Farid", "Gina", "Hugo"]


def near_copies(text: str, rng: np.random.Generator) -> list[str]:
    def reworded() -> str:
        words = text.split()
        words[rng.integers(len(words))] = "really"
        return " ".join(words)

    first, second, third = rng.choice(NAMES, 3)
    return [
        f"Ticket {rng.integers(10_000, 99_999)}. {text}\nRegards, {first}",
        f"Can you take this one?\n---- Forwarded message ----\nFrom: {second}\nTo: Help\n\n{text}",
        f"RT @{third}{rng.integers(99)}: {text}",
        reworded(),
        reworded(),
    ]


def one_run(answers: pd.Series, model: str, seed: int) -> tuple[float, bool, bool]:
    """The accuracy, whether its interval holds chance, and whether any driver is clear."""
    rng = np.random.default_rng(seed)
    originals = answers.sample(N_ORIGINALS, random_state=seed).str.split().str[:N_WORDS]
    texts = [copy for words in originals for copy in near_copies(" ".join(words), rng)]
    labels = np.repeat(rng.choice(["yes", "no"], N_ORIGINALS), 5)
    metrics = st.analyze(texts, target=labels, model=model, topics=10, seed=seed).metrics
    value, (low, high) = metrics["holdout"]["accuracy"], metrics["holdout"]["intervals"]["accuracy"]
    return value, low <= 0.5 <= high, metrics["drivers"]["n_clear"] > 0


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--model", default="slda")
    options.add_argument("--runs", type=int, default=40)
    arguments = options.parse_args()
    warnings.simplefilter("ignore", st.SupertopicsWarning)
    answers = pd.read_csv(arguments.data / "worry_2020.csv.gz")["answer"]
    runs = [one_run(answers, arguments.model, seed) for seed in range(arguments.runs)]
    accuracy, at_chance, findings = np.array(runs).T
    print_table(
        ["Runs", "Mean accuracy", "Interval holds 0.5", "Runs with a clear driver"],
        [[len(runs), accuracy.mean(), int(at_chance.sum()), int(findings.sum())]],
    )


if __name__ == "__main__":
    main()
