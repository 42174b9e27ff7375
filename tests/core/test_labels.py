import numpy as np
import pandas as pd
import pytest

from supertopics import InputError
from supertopics.core.labels import decode_labels, encode_labels


@pytest.mark.parametrize(
    ("y", "classes", "codes"),
    [
        ([10, 2, None, 7], [2, 7, 10], [2, 0, -1, 1]),
        (["NA", np.nan, "None"], ["NA", "None"], [0, -1, 1]),
        (
            pd.Series([True, None, False], index=[5, 3, 9], dtype="boolean"),
            [False, True],
            [1, -1, 0],
        ),
        (pd.Categorical(["b", "a", None]), ["a", "b"], [1, 0, -1]),
    ],
)
def test_single_labels_come_back_as_they_went_in(y, classes, codes):
    labels = encode_labels(y)
    assert [(type(c), c) for c in labels.classes.tolist()] == [(type(c), c) for c in classes]
    assert labels.codes.tolist() == codes and labels.link.exclusive


def test_not_yet_labelled_differs_from_no_label_applies():
    lists = encode_labels([["b", "a"], [], None, {"b"}])
    matrix = encode_labels(pd.DataFrame({"a": [1, 0, None, 0], "b": [1, 0, None, 1]}))
    for labels in (lists, matrix):
        assert labels.labelled.tolist() == [True, True, False, True]
        decoded = decode_labels(labels.indicator, labels.classes, "lists")
        assert decoded.tolist() == [["a", "b"], [], [], ["b"]]


def test_a_matrix_of_other_numbers_is_refused():
    with pytest.raises(InputError, match="only 0 and 1"):
        encode_labels(np.array([[0, 2], [1, 0]]))
