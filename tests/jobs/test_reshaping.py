"""Edits of themes.csv that bear on each other: splits, and names that pass between rows."""

import pandas as pd
import pytest

import supertopics as st
from supertopics.core.errors import InputError
from supertopics.jobs.reshaping import Reshaping
from supertopics.tables import read_table
from tests.reviews import reviews

pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
BOOK = {"Food": "food, dishes, taste", "Staff": "waiter, staff, manners", "Price": "price, bill"}
STAFF = {"Waiters": "waiter, waitress, server", "Managers": "manager, host, bartender"}
FOOD = {"Italian": "pizza, pasta", "Mains": "steak, fish, curry, soup"}


@pytest.fixture(scope="module")
def checked():
    fit = st.analyze(reviews(100), text="review", target="stars", model="passages", codebook=BOOK)
    return fit.with_corrections(fit.sample(40))


def followed(analysis, table):
    reshaping = Reshaping(project := analysis.project())
    reshaping.follow(read_table(table), project.themes.tree())
    return reshaping.project()


def split(analysis, wholes, *, at_end):
    rows, last = [], []
    for row in analysis.themes.to_dict("records"):
        parts = [{"theme": n, "description": d} for n, d in wholes.get(row["theme"], {}).items()]
        rows.append(row | (parts[0] if parts else {}))
        (last if at_end else rows).extend(parts[1:])
    return pd.DataFrame(rows + last)


@pytest.mark.parametrize(
    ("wholes", "at_end"),
    [
        ({"Staff": STAFF}, True),
        ({"Staff": {"Waiters": "waiter", "Staff": "manager, host"}}, True),
        ({"Food": FOOD, "Staff": STAFF}, False),
    ],
)
def test_a_split_in_the_table_is_the_split_of_the_method(checked, wholes, at_end):
    project = followed(checked, split(checked, wholes, at_end=at_end))
    shares = project.findings.shares
    pd.testing.assert_frame_equal(shares, checked.with_themes(wholes).themes)
    parts = [part for own in wholes.values() for part in own]
    assert not shares.set_index("theme")["checked"][parts].any()


def test_parts_that_could_be_of_either_split_are_refused(checked):
    with pytest.raises(InputError, match="'Mains' could be a part of any"):
        followed(checked, split(checked, {"Food": FOOD, "Staff": STAFF}, at_end=True))


def test_the_parts_may_go_under_the_name_of_the_whole(checked):
    table = split(checked, {"Staff": STAFF}, at_end=True)
    table.loc[table["theme"].isin(STAFF), "parent"] = "Staff"
    tree = followed(checked, table).themes.tree()
    assert [entry.name for entry in tree if entry.parent == "Staff"] == list(STAFF)


@pytest.mark.parametrize("without", [[], ["texts"], ["description"]])
@pytest.mark.parametrize(
    "names",
    [
        {"Staff": "Service", "Food": "Staff"},
        {"Food": "Meals", "Staff": "Food"},
        {"Food": "Staff", "Staff": "Food"},
        {"Food": "Staff", "Staff": "Price", "Price": "Food"},
        {"Food": "Staff", "Staff": "Price", "Price": "Staff"},
    ],
)
def test_names_pass_between_rows_in_one_edit(checked, names, without):
    table = checked.themes.drop(columns=without)
    project = followed(checked, table.assign(theme=[names.get(n, n) for n in table["theme"]]))
    before = checked.project().themes
    assert [t.subject for t in project.themes] == [names.get(t.subject, t.subject) for t in before]
    assert not any(topic.dropped for topic in project.themes)
    assert "*" not in project.log[-1].summary + "".join(project.themes.names)


def test_a_changed_parent_is_the_row_that_now_has_the_name(checked):
    table = checked.themes.replace({"theme": {"Staff": "Service", "Food": "Staff"}})
    table.loc[table["theme"] == "Price", "parent"] = "Staff"
    assert {e.name: e.parent for e in followed(checked, table).themes.tree()}["Price"] == "Staff"


def test_counts_that_are_out_of_date_rename_nothing(checked):
    table = checked.themes[["theme"]].assign(texts=checked.themes["texts"].shift(fill_value=999))
    assert followed(checked, table).themes == checked.project().themes


def test_a_mapping_swaps_two_names(checked):
    before = checked.themes.set_index("theme")["texts"]
    after = checked.with_themes({"Food": "Price", "Price": "Food"}).themes.set_index("theme")
    assert after["texts"][["Food", "Price"]].tolist() == before[["Price", "Food"]].tolist()


def test_a_part_does_not_inherit_the_words_of_its_whole():
    texts = (table := reviews(350))["review"]
    fit = st.analyze(table, text="review", target="stars", model="passages")
    coded = fit.with_themes({"Staff": STAFF}).documents["themes"].str.contains("Managers")
    assert abs(coded.mean() - texts.str.contains("manager|host|bartender").mean()) < 0.05
