import pandas as pd
import pytest

from supertopics.core.errors import InputError
from supertopics.evaluation.themes.segments import segmentations
from supertopics.tables import corpus_from_values, read_corpus

FRAME = pd.DataFrame(
    {
        "text": list("abcde"),
        "label": ["refund", "fee", "Refund", "reset", None],
        "team": ["billing", "billing", "BILLING", "login", None],
        "unit": ["money", "money", "money", "it", None],
        "region": ["North", "north ", None, "South", "South"],
    },
    index=[9, 7, 7, 3, 1],
)
TREE = {"refund": ["billing", "money"], "fee": ["billing", "money"], "reset": ["login", "it"]}


def read(frame, **columns):
    return read_corpus(frame, text="text", target="label", **columns)


def test_segments_that_are_personal_details_are_covered_and_stay_apart():
    agents = ["jo@b.org", "al@b.org", "web"] * 40
    (cut,) = segmentations(corpus_from_values(["x"] * 120, segments=agents))
    assert [cut.names[code] for code in cut.codes[:3]] == ["••@••••• #2", "••@••••• #1", "web"]


def test_columns_and_values_give_the_same():
    by_name = read(FRAME, parents=["team", "unit"], segments=["region"])
    by_value = corpus_from_values(
        FRAME["text"], target=FRAME["label"], parents=FRAME[["team", "unit"]], segments=FRAME.region
    )
    for corpus in (by_name, by_value):
        assert corpus.parents == TREE
        assert corpus.segments["region"].tolist() == ["North", "North", "(blank)", "South", "South"]
        assert corpus.index.equals(FRAME.index)


def test_several_labels_take_their_parents_in_written_order():
    frame = FRAME[:3].assign(label=["reset|fee", "fee|refund", "fee"])
    corpus = read(frame.assign(team=["login|billing", "billing", "billing"]), parents="team")
    assert corpus.parents == {"reset": ["login"], "fee": ["billing"], "refund": ["billing"]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"team": list("aabcc")}, r"'refund' has 2 parents .*'a' \(row 1\), 'b' \(row 3\)"),
        ({"unit": list("xyxzz")}, r"'billing' has 2 parents in 'unit'.*row 1.*row 2"),
        ({"team": ["a", "", "a", None, None]}, "blank in 2 labelled rows: row 2, row 4"),
        ({"team": ["fee", "refund", "fee", "login", None]}, r"cycle.*row [12].*row [12]"),
        ({"unit": ["fee", "fee", "fee", "it", None]}, "cycle.*'billing' is under 'fee'"),
        ({"label": [0.5, 1.5, 2.5, 3.5, 4.5]}, "needs a target of labels"),
    ],
)
def test_a_faulty_tree_is_named_by_row(change, message):
    with pytest.raises(InputError, match=message):
        read(FRAME.assign(**change), parents=["team", "unit"])


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        *((["North", "South", null], None) for null in ("NA", "NULL", "\\N", "<NA>", "#N/A")),
        (["M", "F", "NA"], None),
        (["NY", "TX", "NA"], None),
        (["EU", "APAC", "NULL"], None),
        (["EU", "APAC", "NA"], "NA"),
        (["Some", "Many", "None"], "None"),
    ],
)
def test_what_r_and_sql_write_for_a_gap_is_blank(cells, last):
    corpus = corpus_from_values(list("abc"), group=cells, segments=cells, controls=cells)
    assert corpus.controls.iloc[:, 0].tolist() == [*cells[:2], last]
    assert corpus.groups[-1] == corpus.segments.iloc[-1, 0] == (last or "(blank)")


def test_the_target_is_no_segment():
    with pytest.raises(InputError, match="both --target and --segment"):
        read(FRAME, segments="label")
