import json

import pytest

from supertopics.core.errors import InputError
from supertopics.report import page, render_report
from tests.report.cases import data_for


def test_a_fault_in_drawing_fresh_data_is_not_blamed_on_a_file(monkeypatch):
    fresh = data_for("labels")
    monkeypatch.setattr(page, "View", lambda data: data["slip"])
    with pytest.raises(KeyError, match="slip"):
        render_report(fresh)
    with pytest.raises(InputError, match="damaged"):
        render_report(json.loads(json.dumps(fresh)))
