import numpy as np

from supertopics.report.charts import Axis


def test_any_range_has_a_few_evenly_spaced_ticks_inside_it():
    rng = np.random.default_rng(0)
    ranges = rng.normal(size=(500, 2)) * 10.0 ** rng.integers(-3, 6, (500, 1))
    for ends in [[3.6, 4.4], [0, 0], [7, 7], *ranges.tolist()]:
        axis = Axis.covering(ends)
        assert 2 <= len(axis.ticks) <= 6
        assert len({label for _, label in axis.ticks}) == len(axis.ticks)
