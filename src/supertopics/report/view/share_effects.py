"""Topics ranked by the effect of their shares, for reports that have no drivers to rank."""

import numpy as np

from supertopics.report.charts import Axis
from supertopics.report.formats import decimals_for
from supertopics.report.view.themes import Data

_UNTESTED = {"low": None, "high": None, "significant": False, "extrapolated": False}


def effect_on(topic: Data, label: int | None) -> Data | None:
    """None where the topic has no effect on record for that label, or for the number."""
    return next((effect for effect in topic["effects"] if effect["label"] == label), None)


def rank_topics(topics: list[Data]) -> Data | None:
    """For a number: by effect or, with nothing held out, by coefficient."""
    rows = [(topic, effect) for topic in topics if (effect := effect_on(topic, None))]
    tested = bool(rows)
    if not tested:
        fitted = [topic for topic in topics if topic["coefficient"] is not None]
        rows = [(topic, {"estimate": topic["coefficient"], **_UNTESTED}) for topic in fitted]
    if not rows:
        return None
    rows.sort(key=lambda row: -row[1]["estimate"])
    ends = [e[end] for _, e in rows for end in ("estimate", "low", "high") if e[end] is not None]
    if tested:
        # A barely used topic has a huge interval, which must not squeeze all the others.
        reach = 3 * float(np.quantile(np.abs(ends), 0.75))
        firm = [e for _, e in rows if e["significant"] and not e["extrapolated"]]
        clear = [effect[end] for effect in firm for end in ("low", "high")]
        ends = [0.0, *clear, *(end for end in ends if abs(end) <= reach)]
    axis = Axis.covering(ends, n_ticks=5)
    sheet = [
        ["topic", "name", "effect" if tested else "coefficient", "low", "high", "clear"],
        *(
            [t["number"], t["name"], e["estimate"], e["low"], e["high"], e["significant"]]
            for t, e in rows
        ),
    ]
    decimals = decimals_for((axis.high - axis.low) / 8)
    return {"rows": rows, "tested": tested, "axis": axis, "decimals": decimals, "sheet": sheet}
