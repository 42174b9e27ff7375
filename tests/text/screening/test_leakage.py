import numpy as np
import pytest

from supertopics.text import find_leakage
from tests.text.corpora import learn_rules, prose

TEXTS = prose(300)
RNG = np.random.default_rng(0)
STARS = RNG.integers(1, 6, 300).astype(float)
AREAS = RNG.choice(["billing", "late_delivery", "login"], 300)
SPELT = {1: "One Star", 2: "Two Stars", 3: "Three Stars", 4: "Four Stars", 5: "Five Stars"}


def warnings_for(decorate, targets, every=1):
    texts = [
        decorate(text, target) if row % every == 0 else text
        for row, (text, target) in enumerate(zip(TEXTS, targets, strict=True))
    ]
    return list(map(str, find_leakage(texts, targets, learn_rules(texts, "en"))))


@pytest.mark.parametrize(
    ("decorate", "targets", "every", "named"),
    [
        (lambda text, y: f"{text} {y:g} stars", STARS, 8, "star"),
        (lambda text, y: f"{SPELT[y]} {text}", STARS, 8, "star"),
        (lambda text, y: f"{'⭐' * int(y)} {text}", STARS, 3, "★"),
        (lambda text, y: f"{text} Overall {y}/10", STARS + 0.5, 3, "overall"),
        (lambda text, y: f"{text} Filed under {y}", AREAS, 3, "filed under"),
        (lambda text, y: f"{text} Tags: {', '.join(y)}", [[area] for area in AREAS], 2, "tags"),
        (lambda text, y: f"{text[:-1]} zq{len(y)}x", AREAS, 1, "zq"),
        (lambda text, y: f"(Larkwire) {text}" if y else text, STARS > 3, 1, "larkwire"),
    ],
)
def test_a_leak_is_named(decorate, targets, every, named):
    (warning,) = warnings_for(decorate, targets, every)
    assert "the target away" in warning and named in warning


@pytest.mark.parametrize("form", ["{text} Filed under {area}", "{text} filed{size}x"])
def test_without_quotes_the_wording_is_left_out(form):
    texts = [form.format(text=t, area=a, size=len(a)) for t, a in zip(TEXTS, AREAS, strict=True)]
    rules = learn_rules(texts, "en", keep_boilerplate=True)
    (note,) = find_leakage(texts, AREAS, rules)
    assert "filed" in str(note) and "filed" not in repr(note.without_quotes())


def test_one_in_boilerplate_is_said_to_be_set_aside():
    (warning,) = warnings_for(lambda text, area: f"[{area}] {text}", AREAS)
    assert "It was set aside" in warning


@pytest.mark.parametrize(
    ("decorate", "targets", "every"),
    [
        (lambda text, y: f"{text[:-1]} for {RNG.integers(1, 6)} stars.", STARS, 1),
        (lambda text, y: f"About the {y} and {text}", AREAS, 2),
        (lambda text, y: f"{text[:-1]} {'superb' if y > 3 else 'awful'}.", STARS > 3, 2),
        (lambda text, y: text, np.arange(300) / 7, 1),
    ],
)
def test_words_that_merely_predict_give_no_warning(decorate, targets, every):
    assert warnings_for(decorate, targets, every) == []
