from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import sparse

from benchmarks.driver_simulation import Setting, simulate_drivers
from supertopics.core.labels import object_array
from supertopics.core.targets import LabelSets
from supertopics.core.themes import Themes, Topic
from supertopics.evaluation.stats import clustered, regression
from supertopics.evaluation.stats.clustered import Clusters
from supertopics.evaluation.stats.regression import Sample, regress
from tests.evaluation.mentioned import EFFECTS, NAMES, assessed, reviews


def by_theme(drivers):
    return drivers.table.set_index("theme")


def test_drivers_are_ranked_by_impact_and_have_the_promised_columns():
    mentions, stars = reviews()
    drivers = assessed(mentions, stars).drivers
    assert " ".join(drivers.table.columns) == (
        "theme side label mentions mention_share mean_with mean_without effect low high "
        "p_adjusted impact impact_low impact_high stability topics sentiment"
    )
    assert drivers.table["theme"].tolist() == NAMES
    assert drivers.table["effect"].to_numpy() == pytest.approx(EFFECTS, abs=0.2)
    assert drivers.clear.tolist() == [True, True, True, False]
    wait = drivers.table.iloc[drivers.headline]
    assert (drivers.table["high"] + drivers.table["low"]).to_numpy() == pytest.approx(
        2 * drivers.table["effect"]
    )
    assert wait["mentions"] == mentions[:, 0].sum()
    assert wait["impact"] == pytest.approx(wait["effect"] * mentions[:, 0].mean())
    assert wait["mean_with"] == pytest.approx(stars[::2][mentions[::2, 0]].mean())
    assert wait["mean_without"] == pytest.approx(stars[::2][~mentions[::2, 0]].mean())


def test_effects_are_least_squares_with_the_wider_of_two_errors():
    mentions, stars = reviews(400)
    rng = np.random.default_rng(1)
    stars, controls = stars + rng.normal(size=400) * mentions[:, 0], rng.normal(size=(400, 2))
    ours = regress(Sample(mentions, stars[:, None], Clusters.of(400, None), controls), np.ones(4))
    fit = sm.OLS(stars, np.column_stack([mentions, controls, np.ones(400)])).fit()
    assert ours.estimate[:, 0] == pytest.approx(fit.params[:4])
    ratios = ours.margin[:, 0] / np.maximum(fit.HC2_se, fit.bse)[:4]
    assert ((ratios > 1.96) & (ratios < 2.2)).all()


def test_training_rows_targets_have_no_part_in_effects():
    mentions, stars = reviews()
    other = np.where(np.arange(1000) % 2, 6 - stars, stars)
    pd.testing.assert_frame_equal(*(assessed(mentions, y).drivers.table for y in (stars, other)))


def test_a_vague_theme_gets_no_credit_for_the_others():
    mentions, stars = reviews()
    mentions[:, 3] |= mentions[:, 0] & (np.arange(1000) % 5 > 0)
    music = by_theme(assessed(mentions, stars).drivers).loc["music"]
    assert music["mean_with"] < music["mean_without"] - 0.4
    assert music["low"] < 0 < music["high"]


@pytest.mark.parametrize("held_equal", ["control", "length"])
def test_controls_and_length_are_held_equal(held_equal):
    mentions, stars = reviews()
    cause = mentions[:, 3] + np.random.default_rng(1).random(1000) * 2 + 1
    columns = {
        "control": {"controls": pd.DataFrame({"age": cause})},
        "length": {"counts": sparse.csr_matrix(np.expm1(cause)[:, None])},
    }[held_equal]
    assert by_theme(assessed(mentions, stars + cause).drivers).loc["music", "low"] > 0.5
    music = by_theme(assessed(mentions, stars + cause, **columns).drivers).loc["music"]
    assert music["low"] < 0 < music["high"]


def test_an_unstable_theme_keeps_its_rank_but_is_not_the_headline():
    drivers = assessed(*reviews(), stability=np.array([0.3, 0.9, 0.9, 0.9])).drivers
    assert drivers.table["theme"].tolist() == NAMES
    assert drivers.headline == 1


def test_noise_has_no_headline():
    mentions, stars = reviews()
    assert assessed(mentions, stars[::-1]).drivers.headline is None


def test_merged_topics_count_once_and_dropped_ones_not_at_all():
    mentions, stars = reviews()
    topics = [Topic(name) for name in NAMES]
    topics[0], topics[2] = (replace(topics[k], theme="Value", side="lower") for k in (0, 2))
    topics[3] = replace(topics[3], dropped=True)
    stability = np.array([1.0, 1, 0, 1])
    table = assessed(
        mentions, stars, themes=Themes(tuple(topics)), stability=stability
    ).drivers.table
    assert table[["theme", "side", "topics"]].to_numpy().tolist() == [
        ["Value", "lower", "0|2"],
        ["food", "", "1"],
    ]
    assert table["mentions"][0] == (mentions[:, 0] | mentions[:, 2]).sum()
    assert table["stability"][0] == pytest.approx(0.3 / 0.35, abs=0.03)


def test_with_every_topic_dropped_only_the_unexplained_is_left():
    themes = Themes(tuple(Topic(name, dropped=True) for name in NAMES))
    evidence = assessed(*reviews(), themes=themes, segment=np.arange(1000) % 2)
    assert evidence.drivers.table.empty
    assert evidence.gaps.table["theme"].tolist() == ["(unexplained)"]


@pytest.mark.parametrize("n_apart", [0, 2])
def test_themes_that_always_occur_together_get_a_note_and_no_number(n_apart):
    mentions, stars = reviews()
    mentions[:, 3] = mentions[:, 0] ^ (np.arange(1000) < 2 * n_apart)
    drivers = assessed(mentions, stars).drivers
    assert by_theme(drivers).loc[["wait", "music"], ["effect", "impact"]].isna().all(axis=None)
    assert by_theme(drivers).loc["food", "effect"] == pytest.approx(0.5, abs=0.15)
    assert list(map(str, drivers.notes)) == [
        "“wait” and “music” nearly always occur together, so their effects can hardly be told "
        "apart. Give them one theme in topics.csv."
    ]


def test_a_rare_theme_and_one_that_a_control_fixes_are_named():
    mentions, stars = reviews()
    mentions[:, 2] = np.arange(1000) < 4
    shop = pd.DataFrame({"shop": np.where(mentions[:, 3], "bar", "cafe").astype(object)})
    drivers = assessed(mentions, stars, controls=shop).drivers
    assert drivers.table["effect"].notna().tolist() == [True, True, False, False]
    assert "“music”, which can't be told apart" in str(drivers.notes[0])
    assert "“price”, which too few" in str(drivers.notes[1])


def test_where_each_text_has_one_theme_effects_are_against_the_average_text():
    rng = np.random.default_rng(0)
    mentions = rng.multinomial(1, [0.1, 0.2, 0.3, 0.4], 2000) == 1
    stars = mentions @ EFFECTS + rng.normal(0, 0.1, 2000)
    drivers = assessed(mentions, stars).drivers
    effects = by_theme(drivers).loc[NAMES, "effect"].to_numpy()
    assert effects == pytest.approx(EFFECTS - stars.mean(), abs=0.03)
    assert drivers.against_average


def test_one_wild_target_neither_makes_nor_hides_a_driver():
    mentions, stars = reviews()
    stars[2 * mentions[::2, 3].argmax()] = 40_000
    drivers = assessed(mentions, stars).drivers
    assert drivers.table["theme"][drivers.clear].tolist() == NAMES[:3]
    assert abs(by_theme(drivers).loc["music", "effect"]) < 0.2


@pytest.mark.parametrize("column", ["groups", "copies"])
def test_copying_rows_adds_no_certainty(column):
    mentions, stars = reviews(600)
    rows = np.repeat(np.arange(600), 6)
    once = by_theme(assessed(mentions, stars).drivers)
    copied = assessed(mentions[rows], stars[rows], held_out=rows % 2 == 0, **{column: rows})
    for name in ("high", "impact_high"):
        assert by_theme(copied.drivers)[name].to_numpy() == pytest.approx(once[name], abs=0.02)
    assert copied.drivers.n_units == 300


def test_few_groups_give_no_intervals_and_no_headline():
    drivers = assessed(*reviews(), groups=np.arange(1000) // 200).drivers
    assert drivers.table["effect"].notna().all()
    assert drivers.table[["low", "impact_low", "p_adjusted"]].isna().all(axis=None)
    assert drivers.headline is None


def test_two_classes_mirror_each_other():
    mentions, stars = reviews()
    table = assessed(mentions, np.where(stars > 3, "good", "bad").astype(object)).drivers.table
    assert table[["theme", "label"]].head(2).to_numpy().tolist() == [
        ["wait", "bad"],
        ["wait", "good"],
    ]
    assert table["impact"][0] == -table["impact"][1] > 0


def test_several_labels_each_get_their_drivers():
    mentions, _ = reviews()
    lists = [["slow"] * wait + ["tasty"] * food for wait, food in mentions[:, :2].tolist()]
    drivers = assessed(mentions, LabelSets.of(object_array(lists))).drivers
    found = drivers.table[drivers.clear][["theme", "label"]].to_numpy().tolist()
    assert found == [["food", "tasty"], ["wait", "slow"]]


def test_of_many_labels_a_theme_is_listed_with_its_own():
    codes = np.random.default_rng(0).integers(60, size=3000)
    evidence = assessed(np.eye(60, dtype=bool)[codes], codes, segment=np.arange(3000) % 3)
    table = evidence.drivers.table
    assert table["topics"].astype(int).tolist() == table["label"].tolist()
    assert evidence.drivers.clear.sum() == len(table) == 60
    assert len(evidence.gaps.table) == 3 * (60 + 60)


def test_seven_texts_of_one_rare_label_are_a_finding_and_two_are_not():
    codes = np.arange(2100) // 14
    mentions = np.eye(150, dtype=bool)[codes]
    mentions[:, 0] = np.isin(np.arange(2100), [0, 2, 100, 200, 300, 400, 500])
    drivers = assessed(mentions, codes).drivers
    assert sorted(drivers.table["topics"][drivers.clear].astype(int)) == list(range(1, 150))


@pytest.mark.parametrize("with_target", [False, True])
def test_without_a_target_or_held_out_rows_themes_are_ranked_by_share(with_target):
    mentions, stars = reviews()
    drivers = assessed(mentions, stars if with_target else None, held_out=False).drivers
    assert drivers.table["theme"].tolist() == ["food", "wait", "music", "price"]
    assert drivers.table["effect"].isna().all()
    assert ("holdout" in " ".join(map(str, drivers.notes))) == with_target


def test_intervals_cover_with_groups():
    result = simulate_drivers(Setting("groups", n_rows=1200, units="groups"), 30)
    assert min(result[f"{name} covered"] for name in ("effects", "impacts", "contributions")) > 0.93
    assert result["has a headline"] > 0.3


def test_an_interval_for_a_label_stays_within_what_a_probability_can_do():
    mentions, _ = reviews(120)
    labels = np.where(mentions[:, 0] | (np.arange(120) == 2), "late", "fine")
    table = assessed(mentions, labels).drivers.table
    assert table["effect"].abs().max() > 0.9
    assert (table["low"].min(), table["high"].max()) == (-1, 1)


@pytest.mark.parametrize(("blind", "n_rows"), [(True, 1000), (False, 500)])
def test_the_rows_of_drivers_depend_on_the_model_and_never_on_a_score(blind, n_rows):
    mentions, stars = reviews()
    for target in (stars, stars[::-1]):
        drivers = assessed(mentions, target, blind=blind).drivers
        assert (drivers.n_rows, drivers.held_out_only) == (n_rows, not blind)


def test_rows_taken_in_blocks_give_the_same_effects(monkeypatch):
    rng = np.random.default_rng(3)
    mentions, groups = rng.random((500, 6)) < 0.2, rng.integers(300, size=500)
    labels = (mentions[:, :3] + rng.random((500, 3))) > 0.8
    clusters = Clusters.of(500, groups, weights=rng.uniform(0.2, 3, 500))
    sample = Sample(mentions, labels, clusters, rng.normal(size=(500, 2)))
    whole = regress(sample, mentions.mean(axis=0))
    for module in (clustered, regression):
        monkeypatch.setattr(module, "ROWS_AT_ONCE", 37)
    monkeypatch.setattr(regression, "_CELLS_AT_ONCE", 1000)
    in_blocks = regress(sample, mentions.mean(axis=0))
    assert np.isfinite(whole.margin).all()
    for name in ("estimate", "margin", "p_value"):
        np.testing.assert_allclose(getattr(in_blocks, name), getattr(whole, name), rtol=1e-9)
