"""A made-up NPS survey of a broadband company, with weights, two questions and non-answers.

`python -m tests.survey` writes the guide's file.
"""

from pathlib import Path

import numpy as np
import pandas as pd

# For each theme: what is liked, what should improve, and the points that each gives or takes.
THEMES = {
    "speed": (
        ["The connection is fast", "Download speeds are great", "Really good speed", "Fast speeds"],
        ["The connection is slow", "Speed drops every evening", "Faster speeds, please"],
        1.3,
    ),
    "staff": (
        ["Friendly staff", "The staff were very helpful", "Polite and patient staff"],
        ["The staff were rude", "Unhelpful staff on the phone", "Train your staff"],
        1.0,
    ),
    "price": (
        ["The price is fair", "Good value for money", "A low monthly price"],
        ["Too expensive", "The price keeps going up", "Lower your prices"],
        0.8,
    ),
    "installation": (
        ["Installation was easy", "A quick and tidy installation", "Smooth installation"],
        ["The installation was a mess", "Installation took three attempts", "Poor installation"],
        1.6,
    ),
    "app": (
        ["The app is easy to use", "I like the app", "A handy app"],
        ["The app keeps crashing", "Fix the app", "The app is confusing"],
        0.3,
    ),
}
_ENDINGS = ["", "", "", " overall", " so far", " to be honest", " this year", " for us", " lately"]
_NON_ANSWERS = ["", "", "n/a", "No comment", "Don't know"]


def survey(n=600, seed=0):
    """Rural customers complain more of speed. They are over-sampled, and so weigh less."""
    rng, rows = np.random.default_rng(seed), []
    for row in range(n):
        area = ["City", "Town", "Rural"][row % 3]
        score, answers = rng.normal(7.9, 1), ([], [])
        for name, (*said, points) in THEMES.items():
            chances = (0.1, 0.55) if (name, area) == ("speed", "Rural") else (0.28, 0.16)
            if (side := rng.choice(3, p=[*chances, 1 - sum(chances)])) < 2:
                answers[side].append(f"{rng.choice(said[side])}{rng.choice(_ENDINGS)}.")
                score += -points if side else points
        liked, improve = (" ".join(rng.permutation(a)) or rng.choice(_NON_ANSWERS) for a in answers)
        weight = {"City": 1.6, "Town": 1.0, "Rural": 0.4}[area] * rng.uniform(0.8, 1.2)
        score = int(np.clip(round(score), 0, 10))
        rows.append((f"{row + 1:04}", area, round(weight, 2), score, liked, improve))
    return pd.DataFrame(rows, columns=["id", "area", "weight", "recommend", "liked", "improve"])


if __name__ == "__main__":
    survey().to_csv(Path(__file__).parents[1] / "docs" / "examples" / "survey.csv", index=False)
