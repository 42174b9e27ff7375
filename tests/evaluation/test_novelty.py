import numpy as np
import pytest

from supertopics.core.errors import ModelFileError
from supertopics.core.state import SavedState
from supertopics.evaluation.drift import Novelty


@pytest.mark.parametrize("n_unseen", [40, 2000])
def test_one_ordinary_text_in_twenty_is_above_95(n_unseen):
    rng = np.random.default_rng(0)
    shares = [
        np.mean(
            Novelty.calibrate(rng.lognormal(size=n_unseen)).rank(rng.lognormal(size=500)) > 0.95
        )
        for _ in range(200)
    ]
    assert np.mean(shares) == pytest.approx(0.05, abs=0.008)


def test_texts_keep_their_order_beyond_the_ordinary_ones():
    novelty = Novelty.calibrate(np.linspace(0, 1, 500))
    ranks = novelty.rank(np.array([-np.inf, -2, -1, 0.25, 2, 3, np.inf]))
    assert (np.diff(ranks) > 0).all()
    assert ranks[[0, 3, -1]] == pytest.approx([0, 0.25, 1], abs=0.002)


def test_a_common_score_gets_the_middle_of_its_ranks():
    novelty = Novelty.calibrate(np.append(np.zeros(800), np.linspace(0.1, 1, 200)))
    assert novelty.rank(np.zeros(1)) == pytest.approx(0.4, abs=0.01)
    assert Novelty.calibrate(np.zeros(100)) is None


def test_it_is_saved_whole_and_checked():
    novelty, scores = Novelty.calibrate(np.arange(1000.0) ** 2), np.linspace(-5, 2e6, 50)
    state = novelty.export_state()
    assert (
        Novelty.from_state(SavedState(state)).rank(scores).tolist() == novelty.rank(scores).tolist()
    )
    with pytest.raises(ModelFileError, match="scores does not rise"):
        Novelty.from_state(SavedState(state | {"scores": state["scores"][::-1]}))
