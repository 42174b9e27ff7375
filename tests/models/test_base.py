import pandas as pd
import pytest

from supertopics import SLDARegressor
from supertopics.models.base import check_groups, default_n_topics
from tests.planted import planted_counts

DAYS = pd.Series(pd.date_range("2024-01-01", periods=3))


@pytest.mark.parametrize("dates", [DAYS, DAYS.dt.date, DAYS.dt.tz_localize("UTC"), list(DAYS)])
def test_dates_of_any_kind_mean_time(dates):
    assert check_groups(dates, 3).astype("M8[D]").tolist() == DAYS.dt.date.tolist()
    assert check_groups(dates, 3).dtype.kind == "M"


@pytest.mark.parametrize(
    ("n_documents", "n_labels", "n_topics"),
    [(10, 0, 4), (400, 2, 10), (400, 13, 26), (10**6, 2, 50), (10**4, 77, 77), (10**5, 2000, 1024)],
)
def test_the_default_number_of_topics(n_documents, n_labels, n_topics):
    assert default_n_topics(n_documents, n_labels) == n_topics


def test_a_model_offers_what_it_has_and_blanks_for_the_rest():
    counts, labels, _ = planted_counts(60)
    model = SLDARegressor(3, n_sweeps=5, n_chains=1, random_state=0).fit(counts, labels)
    offers = model.offers()
    assert offers.coef is model.coef_ and offers.topic_codes == ["", "", ""]
    assert offers.classes is offers.topic_agreement is None
