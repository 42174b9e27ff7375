import numpy as np
import pytest

from supertopics import InputError
from supertopics.core.splits import split_rows, training_folds

ALL, DISTINCT = np.ones(200, bool), np.arange(200)
DAYS = np.random.default_rng(0).permutation(np.arange(200) // 4).astype("datetime64[D]")


def test_each_class_gives_its_share_and_a_class_of_one_trains():
    strata = np.array([0] * 149 + [1] * 50 + [2])
    split = split_rows(ALL, DISTINCT, 0.2, strata=strata)
    assert np.bincount(strata[split.held_out], minlength=3).tolist() == [30, 10, 0]
    np.testing.assert_array_equal(split.trains, ~split.held_out)


@pytest.mark.parametrize("groups", [None, DISTINCT // 10, DAYS], ids=["random", "group", "time"])
def test_no_text_and_no_group_is_on_both_sides(groups):
    texts, labelled = DISTINCT % 120, DISTINCT % 7 > 0
    split = split_rows(labelled, texts, 0.25, groups=groups)
    assert not set(texts[split.trains]) & set(texts[split.held_out])
    assert labelled[split.held_out].all()
    assert split.held_out.sum() == pytest.approx(0.25 * labelled.sum(), abs=8)
    if groups is not None:
        assert not set(groups[split.trains]) & set(groups[split.held_out])
    if groups is DAYS:
        assert DAYS[split.trains].max() < DAYS[split.held_out].min()


def test_a_dominant_group_still_leaves_one_on_each_side():
    for seed in range(10):
        split = split_rows(ALL, DISTINCT, 0.2, groups=DISTINCT < 195, seed=seed)
        assert split.held_out.sum() == 5


@pytest.mark.parametrize("groups", [np.zeros(200), np.zeros(200, "datetime64[D]")])
def test_one_group_or_moment_cannot_be_split(groups):
    with pytest.raises(InputError, match="Choose another"):
        split_rows(ALL, DISTINCT, 0.2, groups=groups)


def test_folds_cover_each_row_once_and_keep_copies_together():
    folds = training_folds(200, 5, copies=DISTINCT // 2)
    assert sorted(np.concatenate([rows for _, rows in folds])) == list(range(200))
    assert not any(set(train // 2) & set(validate // 2) for train, validate in folds)


def test_folds_in_time_train_on_the_past_latest_first():
    folds = training_folds(200, 3, groups=DAYS)
    assert len(folds) == 3 and DAYS[folds[0][1]].max() == DAYS.max()
    assert all(DAYS[train].max() < DAYS[validate].min() for train, validate in folds)


@pytest.mark.parametrize("groups", [DISTINCT // 10, DAYS], ids=["group", "time"])
def test_folds_by_group_or_time_drop_training_copies(groups):
    texts = DISTINCT % 150
    folds = training_folds(200, 3, groups=groups, copies=texts)
    assert folds and not any(set(texts[train]) & set(texts[validate]) for train, validate in folds)


def test_folds_in_time_follow_the_labelled_rows():
    early = np.argsort(np.argsort(DAYS)) < 40
    folds = training_folds(200, 3, groups=DAYS, labelled=early)
    assert [early[validate].all() for _, validate in folds] == [True] * 3


@pytest.mark.parametrize("seed", range(10))
def test_one_repeated_answer_never_makes_up_the_held_out_rows(seed):
    text_ids = np.append(np.arange(500), np.full(93, 500))
    split = split_rows(np.ones(len(text_ids), bool), text_ids, 0.2, seed=seed)
    assert split.trains[500:].all()
    assert split.held_out.sum() == 100
