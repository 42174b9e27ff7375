import pytest

import supertopics as st
from supertopics.report import page, render_report
from tests.planted import tickets
from tests.report.cases import data_for


def test_a_fault_in_drawing_a_fresh_fit_is_not_blamed_on_a_file(monkeypatch):
    model = st.SLDARegressor(3, n_sweeps=5, n_chains=2)
    result = st.analyze(tickets(), text="text", target="hours", model=model)
    monkeypatch.setattr(page, "View", lambda data: data["slip"])
    with pytest.raises(KeyError, match="slip"):
        str(result)
    with pytest.raises(st.InputError, match="damaged"):
        render_report(data_for("labels"))
