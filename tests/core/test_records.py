"""Dataclasses come back from JSON as they were, and nothing of another type gets in."""

import json
from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from supertopics.core.notes import Severity
from supertopics.core.state import FLATTENED, MismatchError, from_json, stored_as, to_json


@dataclass(frozen=True)
class Part:
    values: dict[str, float] = field(metadata=FLATTENED)
    ends: tuple[int, float] | None


@dataclass(frozen=True)
class Whole:
    parts: list[Part]
    severity: Severity
    clear: bool
    title: str = field(default="", metadata=stored_as("name"))


NUMBERS = some.floats(allow_nan=False, allow_infinity=False)
PARTS = some.builds(
    Part,
    some.dictionaries(some.sampled_from(["r2", "rmse"]), NUMBERS),
    some.none() | some.tuples(some.integers(), NUMBERS),
)
STORED = {"parts": [{"r2": 0.5, "ends": [1, 2]}], "severity": "notice", "clear": True, "name": "a"}


@settings(derandomize=True, database=None, deadline=None)
@given(some.builds(Whole, some.lists(PARTS), title=some.text()))
def test_a_record_survives_a_file(whole):
    assert from_json(Whole, json.loads(json.dumps(to_json(whole), allow_nan=False))) == whole


def test_stored_keys_and_numpys_values():
    whole = Whole([Part({"r2": np.float32(0.5)}, np.array([1, 2]))], Severity.NOTICE, np.True_, "a")
    assert json.dumps(to_json(whole)) == json.dumps(STORED)
    assert to_json([np.nan, np.inf, 1 / 3], digits=2) == [None, None, 0.33]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"clear": 1}, "/clear is an unexpected int"),
        ({"name": None}, "/name is null"),
        ({"severity": "grave"}, "/severity is an unexpected str"),
        ({"parts": [{"r2": 1.0}]}, "/parts/0/ends is missing"),
        ({"parts": [{"r2": "1", "ends": None}]}, "/parts/0/r2 is an unexpected str"),
        ({"parts": [{"ends": [True, 2]}]}, "/parts/0/ends/0 is an unexpected bool"),
        ({"parts": [{"ends": [1, 2, 3]}]}, "/parts/0/ends is an unexpected list"),
    ],
)
def test_a_mismatch_is_named_by_its_path(change, message):
    with pytest.raises(MismatchError, match=message):
        from_json(Whole, STORED | change)
