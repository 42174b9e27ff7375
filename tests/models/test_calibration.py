import numpy as np
import pytest
from scipy.special import expit, softmax

from supertopics.core.labels import SIGMOID, SOFTMAX
from supertopics.models.linear.calibration import calibrate


@pytest.mark.parametrize("multilabel", [False, True])
def test_the_true_slope_is_found_and_noise_gets_no_weight(multilabel):
    rng = np.random.default_rng(0)
    signal, noise = rng.normal(size=(2, 6000, 3))
    if multilabel:
        indicator = rng.random((6000, 3)) < expit(2 * signal)
    else:
        indicator = rng.multinomial(1, softmax(2 * signal, axis=1)) > 0
    calibration = calibrate(
        np.array([signal, noise]), indicator, SIGMOID if multilabel else SOFTMAX
    )
    np.testing.assert_allclose(calibration.slopes, [2, 0], atol=0.1)


def test_a_few_perfectly_ranked_rows_do_not_give_certainty():
    indicator = np.eye(2, dtype=bool)[[0, 1] * 4]
    scores = indicator[None].astype(float)
    assert calibrate(scores, indicator, SOFTMAX).probabilities(scores).max() < 0.95


def test_thresholds_follow_where_the_labels_change():
    probabilities = np.random.default_rng(0).random((2000, 2))
    np.testing.assert_allclose(
        SIGMOID.thresholds(probabilities, probabilities > 0.3), 0.3, atol=0.01
    )
