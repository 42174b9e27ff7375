import numpy as np

import supertopics as st
from tests.planted import planted_counts


def test_a_word_in_every_topic_stops_leading_them_and_predictions_stay():
    counts, labels, _ = planted_counts()
    counts = np.column_stack([counts.toarray(), np.full(300, 5)])
    plain, leaning = (
        st.SLDARegressor(6, n_sweeps=30, n_chains=1, exclusivity=power, random_state=0)
        for power in (0, 1)
    )
    assert (plain.fit(counts, labels).topic_word_.argmax(axis=1) == 120).sum() >= 5
    assert (leaning.fit(counts, labels).topic_word_.argmax(axis=1) == 120).sum() <= 1
    np.testing.assert_array_equal(plain.predict(counts), leaning.predict(counts))
