"""Made-up restaurant reviews in ordinary sentences, whose themes and their effects are known.

`python -m tests.reviews` writes the tutorial's two files.
"""

from pathlib import Path

import numpy as np
import pandas as pd

# For each theme: what is spoken of, what is said for it and against it, and the stars that gives.
THEMES = {
    "food": (
        ["the pasta", "my steak", "the soup", "our pizza", "the fish", "the curry", "the food"],
        ["was delicious", "tasted wonderful", "was fresh and tasty", "was cooked perfectly"],
        ["was cold", "tasted bland", "was greasy and stale", "was badly overcooked"],
        0.8,
    ),
    "staff": (
        ["the waiter", "our waitress", "the manager", "the host", "our server", "the bartender"],
        ["was very friendly", "was kind and attentive", "made us welcome", "was so helpful"],
        ["was rude", "ignored us", "was unfriendly and curt", "argued with us"],
        0.45,
    ),
    "price": (
        ["the bill", "the price", "the total", "the cost", "the check"],
        ["was very reasonable", "was good value", "was surprisingly low", "seemed fair"],
        ["was far too high", "was a rip-off", "was too expensive", "seemed outrageous"],
        0.25,
    ),
    "room": (
        ["the dining room", "the decor", "the terrace", "the interior", "the lighting"],
        ["is modern", "is rustic", "looks colourful", "is plain and simple"],
        ["is old-fashioned", "is all wood and brick", "looks industrial", "has been redone"],
        0.0,
    ),
}
WAITING = (
    ["we waited", "we had to wait", "they kept us waiting", "I queued", "we were left waiting"],
    ["an hour", "forty minutes", "ages", "half an hour", "far too long", "fifty minutes"],
    ["for a table", "to be seated", "to order", "at the door"],
)
DELIVERY = (
    ["the delivery driver", "the courier", "their delivery app", "the takeaway rider"],
    ["lost our order", "went to the wrong address", "cancelled the delivery", "never turned up"],
)
WAITING_EFFECT = -1.2
_ENDINGS = ["", "", "", " this time", " again", " as usual", " on Friday", " last night", " today"]


def reviews(n=1200, seed=0, *, waiting=(0.08, 0.4), delivery=0.0):
    """The north and the south differ only in how often people mention `waiting`."""
    rng = np.random.default_rng(seed)
    rows = []
    for row in range(n):
        south, clauses, stars = row % 2, [], 3.4 + rng.normal(0, 0.35)
        for theme in rng.choice(list(THEMES), rng.integers(2, 4), replace=False):
            subjects, good, bad, effect = THEMES[theme]
            is_good = rng.random() < 0.6
            said = rng.choice(good if is_good else bad)
            clauses.append(f"{rng.choice(subjects)} {said}{rng.choice(_ENDINGS)}")
            stars += effect if is_good else -effect
        for parts, share in ((WAITING, waiting[south]), (DELIVERY, delivery)):
            if rng.random() < share:
                clauses.append(" ".join(rng.choice(part) for part in parts))
                stars += WAITING_EFFECT
        text = " ".join(f"{c[0].upper()}{c[1:]}." for c in rng.permutation(clauses))
        rows.append(
            (f"R{row:04}", text, int(np.clip(round(stars), 1, 5)), ["north", "south"][south])
        )
    return pd.DataFrame(rows, columns=["id", "review", "stars", "region"])


if __name__ == "__main__":
    folder = Path(__file__).parents[1] / "docs" / "examples"
    folder.mkdir(exist_ok=True)
    reviews().to_csv(folder / "reviews.csv", index=False)
    later = reviews(400, seed=1, waiting=(0.08, 0.08), delivery=0.3)
    later.to_csv(folder / "next_quarter.csv", index=False)
