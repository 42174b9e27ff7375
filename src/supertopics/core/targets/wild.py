"""Numbers so far from the rest, such as an age of 960, that one row could decide a finding."""

from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array

# A value is wild this many widths of the central 90% beyond that range. That is 8 standard
# deviations for a normal sample, and about one value in 10,000 for an exponential one.
_WIDTHS = 2.0
_N_NAMED = 5


def is_wild(values: Array) -> Array:
    """Which values lie far outside the others. NaN is not wild."""
    known = values[np.isfinite(values)]
    if len(known) == 0:
        return np.zeros(len(values), dtype=bool)
    middle = np.quantile(known, 0.5, method="lower")
    # Where most values are one number, such as a count of 0, the others say what is usual.
    if 0.5 < np.mean(known == middle) < 1:
        known = known[known != middle]
    low = min(np.quantile(known, 0.05, method="higher"), middle)
    high = max(np.quantile(known, 0.95, method="lower"), middle)
    reach = _WIDTHS * (high - low) or np.inf
    return np.asarray((values < low - reach) | (values > high + reach))


def capped(values: Array) -> Array:
    """The values, with each wild one counted as the nearest that is not (winsorising)."""
    wild = is_wild(values)
    if not wild.any():
        return values
    return np.asarray(np.clip(values, np.nanmin(values[~wild]), np.nanmax(values[~wild])))


def wild_values(columns: pd.DataFrame) -> list[dict[str, Any]]:
    """For each numeric column that has any: `column`, `n`, the wildest `values`, `low`, `high`."""
    found = []
    for name, column in columns.select_dtypes("number").items():
        values = column.to_numpy(dtype=float, na_value=np.nan)
        if (wild := is_wild(values)).any():
            low, high = np.nanmin(values[~wild]), np.nanmax(values[~wild])
            wildest = sorted(set(values[wild].tolist()), key=lambda v: -max(v - high, low - v))
            found.append(
                {
                    "column": str(name),
                    "n": int(wild.sum()),
                    "values": wildest[:_N_NAMED],
                    "low": float(low),
                    "high": float(high),
                }
            )
    return found


def wild_note(found: dict[str, Any]) -> str:
    """One entry of `wild_values` as a sentence."""
    n, named = found["n"], ", ".join(f"{value:.10g}" for value in found["values"])
    return (
        f"{found['column']!r} has {'a value' if n == 1 else f'{n:,} values'} far from the rest "
        f"({named}{', ...' if n > len(found['values']) else ''}); the others run from "
        f"{found['low']:.10g} to {found['high']:.10g}. So that no single row decides a finding, "
        f"effects, drivers and the gain over the controls count {'it' if n == 1 else 'them'} as "
        "the nearer end of that range."
    )
