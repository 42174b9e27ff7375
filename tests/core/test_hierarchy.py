import numpy as np
import pytest

from supertopics.core.labels import SIGMOID, SOFTMAX, Hierarchy

CLASSES = np.array(["card", "loan", "hotel", "other"], dtype=object)
PARENTS = {"card": ["bank", "money"], "loan": ["bank", "money"], "hotel": ["travel"]}
LEVEL = Hierarchy(CLASSES, PARENTS).levels[0]


def test_the_parent_is_the_predicted_labels_own_even_if_another_family_is_likelier():
    probabilities = np.array([[0.3, 0.3, 0.4, 0], [0.5, 0.3, 0.1, 0.1]])
    chosen = probabilities == probabilities.max(axis=1, keepdims=True)
    parents, confidence = SOFTMAX.parents(LEVEL, probabilities, chosen)
    assert parents.tolist() == ["travel", "bank"]
    assert confidence == pytest.approx([0.4, 0.8])


def test_several_labels_have_a_list_of_parents():
    probabilities = np.array([[0.9, 0.8, 0.7, 0], [0.1, 0.2, 0.1, 0.1]])
    parents, confidence = SIGMOID.parents(LEVEL, probabilities, probabilities > 0.5)
    assert parents.tolist() == [["bank", "travel"], []]
    assert confidence == pytest.approx([0.9, 0.2])


def test_a_short_line_stays_in_its_broadest_category():
    levels = Hierarchy(CLASSES, PARENTS).levels
    assert [level.names[level.of_label].tolist() for level in levels] == [
        ["bank", "bank", "travel", "other"],
        ["money", "money", "travel", "other"],
    ]
