"""Accuracy, and shares, gaps and effects that are corrected by random checks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support

from benchmarks.corrected_shares import CODERS, EFFECTS, THEMES, Coder, measured, simulated
from supertopics.core.themes import Themes, Topic
from supertopics.evaluation.stats.clustered import Clusters
from supertopics.evaluation.stats.prediction_powered import (
    PartlyChecked,
    corrected_shares,
    corrected_slopes,
)
from supertopics.evaluation.themes.evidence import Checks, assess_themes

SCORES = ["precision", "recall", "f1"]


def both(data, themes=THEMES):
    return assess_themes(data, themes), assess_themes(replace(data, checks=None), themes)


@pytest.mark.parametrize(
    ("coder", "n_checks"),
    [("misses half", 10), ("finds too much", 60), ("biased by segment", 200)],
)
def test_shares_are_covered_and_drivers_stay_clear(coder, n_checks):
    found = measured(CODERS[coder], n_checks, n_runs=15)
    assert found["shares covered, as coded"] < 0.6
    assert found["shares covered"] >= 0.9 and found["rare shares covered"] >= 0.9
    assert found["true drivers kept"] >= 0.95
    assert not found["F1 overstated"] > 0.03
    if n_checks == 200:
        assert found["false gaps, as coded"] > 0.9 and found["false gaps"] < 0.1


def test_effects_are_covered_when_the_coder_errs_with_the_outcome():
    found = measured(CODERS["biased by outcome"], 600, n_runs=15)
    assert found["effects corrected"] > 0.5
    assert found["effects covered, as coded"] < 0.5 < 0.9 <= found["effects covered"]


# From ppi-python 0.2.3's ppi_mean_pointestimate and ppi_mean_ci. It can't be installed beside these
# tests, as it has a top-level package of their name.
@pytest.mark.parametrize(
    ("counts", "estimate", "width"),
    [
        ((300, 60, 90, 550, 10500, 18500), 0.39138, 0.04487),
        ((80, 150, 20, 750, 6700, 22300), 0.10032, 0.03332),
        ((45, 5, 55, 895, 1500, 27500), 0.10136, 0.02972),
    ],
)
def test_shares_agree_with_ppi_python(counts, estimate, width):
    """Counts are of hits, false mentions, misses and the rest; then unchecked, coded or not."""
    kinds = [[1, 0, 1, 0, 1, 0], [1, 1, 0, 0, 1, 0], *[[1, 1, 1, 1, 0, 0]] * 2]
    rows = PartlyChecked(*np.repeat(np.array(kinds, dtype=bool), counts, axis=1)[:, :, None])
    share, low, high = np.ravel(corrected_shares(rows))
    assert share == pytest.approx(estimate, abs=0.0005)
    assert high - low == pytest.approx(width, rel=0.04)


def test_slopes_agree_with_the_moment_estimator_of_egami_et_al_and_are_as_sure():
    data, _ = simulated(Coder(0.8, 0.3), 1000, seed=0, n_rows=30_000, n_picked=0)
    rows = data.partly_checked(THEMES.groups()[:3])
    random, outcome = data.checks.random, data.rows.outcomes.values[:, 0]
    parts = [rows.values[random], rows.coded[random], rows.coded[~random]]

    def gradient(slopes, x, y):
        return x * (x @ slopes - y)[:, None]

    x, coded, rest = (np.column_stack([part, np.ones(len(part))]) for part in parts)
    y, y_rest = outcome[random], outcome[~random]
    gram = rest.T @ rest / len(rest) + (x.T @ x - coded.T @ coded) / len(x)
    slopes = np.linalg.solve(gram, rest.T @ y_rest / len(rest) + (x - coded).T @ y / len(x))
    parts = (gradient(slopes, x, y) - gradient(slopes, coded, y)) @ np.linalg.inv(gram)
    errors = parts.std(axis=0)[:3] / np.sqrt(len(x))
    ours, our_errors, _ = corrected_slopes(
        rows, np.ones((30_000, 1)), outcome, Clusters.of(30_000, None)
    )
    assert (np.abs(ours - slopes[:3]) < 2 * errors).all() and (our_errors < 1.1 * errors).all()


def test_accuracy_is_the_unseeing_coders_on_the_random_answers():
    data, truth = simulated(CODERS["misses half"], 200, seed=1, n_picked=300)
    answered = np.arange(len(truth)) % 5 > 0
    rows = replace(data.rows, answered=answered, tested=answered, covariates=np.ones((2400, 1)))
    topics = [Topic.fitted(name, parent="both" * (n < 2)) for n, name in enumerate(THEMES.names)]
    found = assess_themes(replace(data, rows=rows), Themes(tuple(topics)))
    true, said = (
        truth[data.checks.random & answered],
        data.checks.coded[answered[data.checks.random]],
    )
    true, said = (np.column_stack([m[:, :3], m[:, :2].any(axis=1)]) for m in (true, said))
    table = found.shares.set_index("theme")
    np.testing.assert_allclose(
        table.loc[[*THEMES.names[:3], "both"], [*SCORES, "checked"]].T,
        precision_recall_fscore_support(true, said),
    )
    assert table.loc["theme 8", SCORES].isna().all()
    told = found.updated({})["checks"]
    assert told["n_random"] == len(true) < told["n_checked"]
    assert told["f1"] == pytest.approx(table["f1"].drop("both").mean())


def test_checks_that_are_not_random_measure_nothing():
    data, _ = simulated(CODERS["misses half"], 0, seed=0, n_picked=300)
    found, plain = both(data)
    pd.testing.assert_frame_equal(found.shares, plain.shares)
    assert (found.checks.n_checked, found.checks.n_random) == (300, 0)


def test_a_few_checks_widen_the_shares_and_move_nothing():
    found, plain = both(simulated(CODERS["misses half"], 20, seed=0)[0])
    pd.testing.assert_frame_equal(found.drivers.table, plain.drivers.table)
    assert found.shares["share"].equals(plain.shares["share"])
    assert (found.shares["share_high"] > plain.shares["share_high"]).all()
    assert found.shares[SCORES].isna().all(axis=None)
    assert "as coded" in str(found.gaps.notes[0])


def test_with_all_checked_no_error_of_the_coder_is_left():
    data, truth = simulated(CODERS["misses half"], 3000, seed=0)
    found, plain = both(data)
    np.testing.assert_allclose(found.shares["share"], truth.mean(axis=0))
    pd.testing.assert_frame_equal(found.shares.iloc[:, :7], plain.shares.iloc[:, :7])
    pd.testing.assert_frame_equal(found.drivers.table, plain.drivers.table)
    pd.testing.assert_frame_equal(found.gaps.table, plain.gaps.table)
    # A later wave will be the coder's alone, and must not seem to have lost what it misses.
    assert found.wave.totals.mentions.mean[0] == pytest.approx(
        data.checks.coded[:, 0].mean(), abs=0.01
    )


def test_drivers_have_the_shares_of_themes_csv():
    found, _ = both(simulated(CODERS["misses half"], 800, seed=0)[0])
    drivers = found.drivers.table.set_index("theme").sort_index()
    np.testing.assert_array_equal(drivers["mention_share"], found.shares["share"])
    np.testing.assert_allclose(drivers["impact"], drivers["effect"] * drivers["mention_share"])
    assert drivers["effect"].iloc[0] == pytest.approx(EFFECTS[0], abs=0.15)


def test_a_theme_is_measured_only_by_the_checks_that_judged_it():
    data, truth = simulated(CODERS["misses half"], 400, seed=0, n_picked=0)
    random, judged = data.checks.random, np.ones(truth.shape, dtype=bool)
    judged[:, 0] = judged[:1500, 1] = False
    mentions = data.mentions.copy()
    mentions[random] = np.where(judged[random], truth[random], data.checks.coded)
    checks = Checks(random, random, data.checks.coded, judged)
    found, plain = both(replace(data, mentions=mentions, checks=checks))
    pd.testing.assert_series_equal(found.shares.iloc[0], plain.shares.iloc[0])
    later = found.shares.iloc[1]
    assert later["checked"] == truth[random & judged[:, 1], 1].sum()
    assert later["share_low"] < truth[:, 1].mean() < later["share_high"]
