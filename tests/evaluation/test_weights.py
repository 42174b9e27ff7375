"""Weighted figures against statsmodels, against repeated rows, and by simulation."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from benchmarks.weights import DESIGNS, THEMES, measured, miscoded, surveyed
from supertopics.core.errors import InputError
from supertopics.core.labels import encode_labels
from supertopics.core.predictions import Predictions
from supertopics.core.state import SavedState
from supertopics.core.targets import Classes, NetPromoter, Numbers
from supertopics.core.themes import Themes, Topic
from supertopics.evaluation.labels.prevalence import label_shares
from supertopics.evaluation.stats.clustered import Clusters
from supertopics.evaluation.stats.intervals import Scores
from supertopics.evaluation.stats.regression import Sample, regress
from supertopics.evaluation.stats.totals import SufficientStatistics, mean_difference
from supertopics.evaluation.themes.crosstabs import crosstabs, indicators
from supertopics.evaluation.themes.evidence import assess_themes
from supertopics.evaluation.themes.segments import REST
from supertopics.evaluation.topics.effects import estimate_effects
from tests.evaluation.mentioned import NAMES, assessed, reviews, theme_data

N = 600
RNG = np.random.default_rng(1)
MENTIONS, STARS = reviews(N)
# Those who complain of the wait were sampled more often.
COUNTS = np.where(MENTIONS[:, 0], 1, RNG.integers(2, 6, N))
WEIGHTS = COUNTS * RNG.lognormal(0, 0.4, N)
REGIONS = np.array(["east", "north", "south"])[RNG.integers(3, size=N)]
FOUR = Themes.of_names(NAMES)


@pytest.mark.parametrize("groups", [np.arange(N), np.arange(N) // 4], ids=["rows", "households"])
def test_a_mean_and_its_error_are_those_of_linearisation(groups):
    ours = SufficientStatistics.of(STARS[:, None], groups, WEIGHTS)
    options = {"groups": groups, "use_correction": False}
    fit = sm.WLS(STARS, np.ones(N), WEIGHTS).fit(cov_type="cluster", cov_kwds=options)
    assert ours.mean == pytest.approx(fit.params)
    assert ours.variance == pytest.approx(fit.bse**2 * (1 + 1 / ours.freedom))
    assert ours.effective == pytest.approx(WEIGHTS.sum() ** 2 / (WEIGHTS**2).sum()) and ours.n == N


def test_totals_add_up_survive_saving_and_ignore_the_scale_and_zero_weights():
    def totals(rows, scale=1.0):
        return SufficientStatistics.of(MENTIONS[rows], None, scale * WEIGHTS[rows])

    first, second = slice(250), slice(250, None)
    whole = totals(slice(0)) + totals(first) + totals(second)
    whole = SufficientStatistics.from_state(SavedState(whole.export_state()), len(NAMES))
    assert whole.interval(binary=True) == pytest.approx(totals(slice(N)).interval(binary=True))
    zeroed = SufficientStatistics.of(MENTIONS, None, WEIGHTS * (np.arange(N) < 250))
    assert zeroed.n == 250 and zeroed.variance == pytest.approx(totals(first).variance)
    alike, scaled = (
        mean_difference(totals(first), totals(second, k), binary=True) for k in (1, 1e4)
    )
    assert scaled.margin == pytest.approx(alike.margin)


def test_effects_are_weighted_least_squares_with_the_sandwich():
    noisy = STARS + 3 * MENTIONS[:, 2] * np.random.default_rng(2).normal(size=N)
    fit = regress(Sample(MENTIONS, noisy[:, None], Clusters.of(N, None, weights=WEIGHTS)), None)
    roots = np.sqrt(WEIGHTS)
    oracle = sm.OLS(roots * noisy, roots[:, None] * sm.add_constant(1.0 * MENTIONS)).fit(
        "pinv", "HC2"
    )
    assert fit.estimate[:, 0] == pytest.approx(oracle.params[1:])
    ratio = fit.margin[:, 0] / (stats.norm.ppf(0.975) * oracle.bse[1:])
    assert (ratio >= 1).all() and (ratio < 1.2).all(), "Student's t, or the ordinary error"

    shares = np.column_stack([MENTIONS[:, 0], ~MENTIONS[:, 0]]) * 0.8 + 0.1
    table = estimate_effects(shares, STARS, Clusters.of(N, None, weights=WEIGHTS)).table
    oracle = sm.WLS(STARS, sm.add_constant(shares[:, 0]), WEIGHTS).fit(cov_type="HC0")
    assert table["estimate"][0] == pytest.approx(0.1 * oracle.params[1])
    assert 1 <= (table["high"][0] - table["estimate"][0]) / (0.196 * oracle.bse[1]) < 1.2


@pytest.mark.parametrize(
    "outcome", [STARS, np.where(STARS > 3, "glad", "sad")], ids=["number", "class"]
)
def test_a_weight_of_three_estimates_as_three_rows_do_but_is_less_sure(outcome):
    rows = np.repeat(np.arange(N), COUNTS)
    weighted = assessed(MENTIONS, outcome, blind=True, segment=REGIONS, weights=1.0 * COUNTS)
    repeated = assessed(MENTIONS[rows], outcome[rows], blind=True, segment=REGIONS[rows])
    for table, keys, figures in [
        (lambda e: e.shares, [], ["share"]),
        (lambda e: e.drivers.table, ["theme", "label"], ["mean_with", "mean_without", "impact"]),
        (lambda e: e.gaps.table, ["segment", "theme", "label"], ["share", "contribution"]),
        (lambda e: e.gaps.comparisons, [], ["mean", "gap"]),
    ]:
        ours, theirs = (table(e).sort_values(keys)[figures] for e in (weighted, repeated))
        np.testing.assert_allclose(ours, theirs, atol=1e-10)
    assert weighted.overview.means[0].mean == pytest.approx(repeated.overview.means[0].mean)
    assert (weighted.shares["share_high"] > repeated.shares["share_high"]).all()
    assert weighted.shares["texts"].tolist() == MENTIONS.sum(axis=0).tolist()
    assert weighted.overview.texts.effective < weighted.overview.texts.n == N


def test_scores_and_the_shares_of_labels_are_weighted():
    said, rows = 3 - MENTIONS[:, 0] * 1.0, np.repeat(np.arange(N), COUNTS)
    statistics = Numbers.of(STARS).statistics(Predictions.without_topics(N, said))
    scores = Scores.of(statistics, Clusters.of(N, None, weights=1.0 * COUNTS))
    repeated = Numbers.of(STARS[rows]).scores(Predictions.without_topics(len(rows), said[rows]))
    assert scores.values == pytest.approx(repeated) and scores.n == N
    for target in Numbers.of(STARS), Classes.of(np.where(STARS > 3.02, "glad", "sad")):
        guess = target.trivial_scores(1, 1.0 * COUNTS)
        assert guess == pytest.approx(target.take(rows).trivial_scores(1, None))
        assert guess != pytest.approx(target.trivial_scores(1, None))

    waited, known = MENTIONS[:, 0], np.arange(N) < 200
    labels = encode_labels(np.where(known, np.where(waited, "wait", "other"), None))
    parts = {"held_out": np.arange(N) < 100, "unlabelled": ~known, "weights": WEIGHTS}
    _, share = label_shares(labels, np.column_stack([~waited, waited]) * 0.8 + 0.1, **parts)
    assert share.low < np.average(waited, weights=WEIGHTS) < share.high < waited.mean()


def test_intervals_cover_a_population_that_the_sample_is_unlike():
    found = measured(DESIGNS["uneven"], n_rows=600, n_runs=15)
    assert found["shares covered, unweighted"] < 0.65
    assert (found[["shares covered", "corrected shares covered", "effects covered"]] > 0.9).all()


@pytest.mark.parametrize("kind", [Numbers, Classes])
def test_rows_without_text_count_in_the_mean_and_in_no_share(kind):
    has_text, passed = np.arange(N) % 3 > 0, 1.0 * (STARS > 3) * (np.arange(N) % 3 > 0)
    target = kind.of(passed).among(has_text)
    found = assessed(MENTIONS & has_text[:, None], target, has_text=has_text, blind=True)
    overview = found.overview
    assert (overview.texts.n, overview.labelled.n, overview.tested.n) == (400, 600, 400)
    assert overview.means[-1].mean == pytest.approx(passed.mean())
    assert found.shares["share"].tolist() == pytest.approx(MENTIONS[has_text].mean(axis=0))


def test_a_crosstab_has_the_figures_of_the_tables_even_once_they_are_corrected():
    data = miscoded(surveyed(DESIGNS["oversampled"], 900, 0), 300, 0)
    found, (total, by_region) = assess_themes(data, THEMES), crosstabs(data, THEMES)
    assert total.shares.values[:, 0] == pytest.approx(found.shares["share"])
    assert total.shares.low[:, 0] == pytest.approx(found.shares["share_low"])
    assert total.outcomes.values[0, 0] == pytest.approx(found.overview.means[0].mean)
    assert "are corrected" in str(found.gaps.notes[0])
    shares = found.gaps.table.pivot(index="theme", columns="segment", values="share")
    np.testing.assert_allclose(by_region.shares.values, shares.loc[THEMES.names, by_region.names])
    comparisons = found.gaps.comparisons
    assert by_region.outcomes.high[0] == pytest.approx(comparisons["mean_high"])
    assert by_region.shares.effective == pytest.approx(comparisons["n_effective"])
    assert by_region.shares.weight.sum() == pytest.approx(data.rows.weights.sum())


def test_letters_name_the_columns_that_a_cell_is_above_and_skip_small_bases():
    region = np.repeat(["a", "b", "c", "d"], [200, 200, 175, 25])
    mentions = MENTIONS.copy()
    mentions[:, 0] = np.arange(N) % 10 < np.repeat([8, 2, 5, 0], [200, 200, 175, 25])
    mentions[:, 1] = np.arange(N) % 5 == 0
    points = np.where(mentions[:, 0], -100.0, 100.0)
    data = theme_data(mentions, NetPromoter("nps", "", points), segment=region)
    _, table = crosstabs(data, FOUR, [-100, 0, 100])
    assert table.letters == ["A", "B", "C", "D"]
    assert table.shares.above[:2].tolist() == [["B C", "", "B", ""], [""] * 4]
    assert table.outcomes.above.tolist() == [["", "A C", "A", ""]]
    detractors, _, promoters = table.value_shares.values
    assert 100 * (promoters - detractors) == pytest.approx(table.outcomes.values[0])


def test_nets_count_a_text_once():
    topics = [("Staff", "praise"), ("Staff", "complaint"), ("Queue", "complaint")]
    themes = Themes(tuple(Topic(f"{n} {s}", n, sentiment=s, parent="Service") for n, s in topics))
    bits = np.array([[2, 4, 4], [0, 4, 0], [0, 0, 8], [0, 0, 0]], dtype=np.uint8)
    groups, matrix = indicators(theme_data(bits), themes)
    counts = {(g.theme, g.sentiment): n for g, n in zip(groups, matrix.sum(axis=0), strict=True)}
    assert counts == {
        **{("Staff", ""): 2, ("Queue", ""): 2, ("Service", ""): 3},
        **{("Staff", "praise"): 1, ("Staff", "complaint"): 2, ("Queue", "complaint"): 1},
        **{("", "praise"): 1, ("", "complaint"): 2, ("", "neutral"): 1},
    }
    assert crosstabs(theme_data(bits), themes)[0].outcomes is None


def test_any_two_groups_are_compared_from_totals_as_gaps_csv_would():
    def rows_of(table, segment):
        return table[table["segment"] == segment].reset_index(drop=True)

    years = 2020.0 + np.arange(N) // 200
    data = theme_data(MENTIONS, STARS, blind=True, segment=REGIONS, times=years, weights=WEIGHTS)
    found = assess_themes(data, FOUR)
    pickled = pickle.dumps(found.segments)
    assert len(pickled) < 10_000
    regions, periods = pickle.loads(pickled)
    for gaps, name in [
        (regions.compare("north", REST), "north"),
        (periods.compare("2020", "2021"), "2021"),
    ]:
        pd.testing.assert_frame_equal(gaps.table, rows_of(found.gaps.table, name))
        pd.testing.assert_frame_equal(gaps.comparisons, rows_of(found.gaps.comparisons, name))

    cut = data.rows.segmentations[0]
    pair = replace(cut, codes=np.array([0, -1, 1])[cut.codes], names=["east", "south"])
    alone = assess_themes(replace(data, rows=replace(data.rows, segmentations=[pair])), FOUR).gaps
    asked, figures = regions.compare("south", "east"), ["mean", "gap", "low", "n_against"]
    pd.testing.assert_frame_equal(asked.comparisons[figures], alone.comparisons[figures])
    with pytest.raises(InputError, match="two different groups of 'region'"):
        regions.compare("south", "south")
