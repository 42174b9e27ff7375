import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.multitest import multipletests

from benchmarks.intervals import RARE_LABELS, THREE_LABELS, Setting, simulate_effects
from supertopics.evaluation.stats.clustered import Clusters
from supertopics.evaluation.stats.regression import holm
from supertopics.evaluation.topics.effects import estimate_effects


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_an_effect_is_least_squares_with_the_wider_of_two_intervals(rng):
    shares, controls = rng.dirichlet(np.full(4, 0.5), 150), rng.normal(size=(150, 2))
    target = shares[:, 0] + controls[:, 0] + rng.normal(size=150) * (0.2 + shares[:, 1])
    table = estimate_effects(shares, target, Clusters.of(150, None), controls=controls).table
    robust_was_wider = []
    for share, row in zip(shares.T, table.itertuples(), strict=True):
        others = sm.add_constant(controls)
        fit = sm.OLS(target, np.column_stack([10 * share, others])).fit()
        squares = sm.OLS(share, others).fit().resid ** 2
        robust = stats.t.ppf(0.975, squares.sum() ** 2 / (squares**2).sum()) * fit.HC2_se[0]
        ordinary = fit.conf_int()[0, 1] - fit.params[0]
        assert row.estimate == pytest.approx(fit.params[0])
        assert row.high - row.estimate == pytest.approx(max(robust, ordinary))
        robust_was_wider.append(robust > ordinary)
    assert set(robust_was_wider) == {True, False}


def test_copying_rows_within_their_groups_adds_no_certainty(rng):
    shares, target = rng.dirichlet(np.ones(3), 60), rng.normal(size=60)
    once = estimate_effects(shares, target, Clusters.of(60, None)).table
    rows = np.repeat(np.arange(60), 10)
    copied = estimate_effects(shares[rows], target[rows], Clusters.of(600, rows)).table
    width = (once["high"] - once["low"]).to_numpy()
    assert (copied["high"] - copied["low"]).to_numpy() == pytest.approx(width, rel=0.03)


def test_holm_agrees_with_statsmodels_and_skips_gaps(rng):
    p_values = rng.random(12) ** 4
    adjusted = holm(np.append(np.nan, p_values))
    assert np.isnan(adjusted[0])
    assert adjusted[1:] == pytest.approx(multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize(
    ("n_rows", "groups", "n_controls", "reason"),
    [(12, None, 0, "only 12"), (90, np.arange(90) % 3, 0, "groups"), (30, None, 25, "controls")],
)
def test_too_little_data_leaves_intervals_blank(rng, n_rows, groups, n_controls, reason):
    effects = estimate_effects(
        rng.dirichlet(np.ones(3), n_rows),
        rng.normal(size=n_rows),
        Clusters.of(n_rows, groups),
        controls=rng.normal(size=(n_rows, n_controls)),
    )
    assert effects.table["estimate"].notna().all()
    assert effects.table[["low", "high", "p_adjusted"]].isna().all(axis=None)
    assert reason in str(effects.notes[0])


def test_a_flat_topic_and_a_rare_label_are_not_tested(rng):
    shares = np.column_stack([0.9 * rng.dirichlet(np.ones(2), 100), np.full(100, 0.1)])
    indicator = np.column_stack([np.arange(100) % 2, np.arange(100) < 2])
    effects = estimate_effects(shares, indicator, Clusters.of(100, None), labels=["even", "rare"])
    tested = effects.table.dropna()
    assert tested[["topic", "label"]].to_numpy().tolist() == [[0, "even"], [1, "even"]]
    assert "topic 2" in str(effects.notes[0])
    assert "1 label" in str(effects.notes[1])


def test_rare_labels_and_skewed_shares_make_no_false_findings():
    setting = Setting("skewed", RARE_LABELS, concentration=0.02)
    assert simulate_effects(setting, 60)["finding when shuffled"] <= 0.05


def test_grouped_intervals_cover_and_find():
    result = simulate_effects(Setting("grouped", THREE_LABELS, grouped=True, controlled=True), 60)
    assert 0.92 <= result["effects covered"] <= 0.98
    assert result["planted found"] >= 0.8
    assert result["score covered"] >= 0.88


def test_a_rare_labels_interval_reaches_further_up_than_down(rng):
    shares = rng.dirichlet(np.full(10, 0.02), 500)
    has_label = np.isin(np.arange(500), np.argsort(shares[:, 0])[:8])
    row = estimate_effects(shares, has_label, Clusters.of(500, None), labels=["rare"]).table.iloc[0]
    assert row["high"] > 0 > row["estimate"]
    assert row["high"] - row["estimate"] > 2 * (row["estimate"] - row["low"])
