"""Times as round periods, of which none is too thin to say anything about."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array

# A period with fewer texts joins a neighbour: one text would move its shares by over 3 points.
LEAST_PERIOD = 30
# The length of a period is chosen without this share of the times at each end, which may be strays.
_STRAYS = 0.01
_CALENDAR = (
    ("h", "%Y-%m-%d %H:00"),
    ("D", "%Y-%m-%d"),
    ("W", "%Y-%m-%d"),
    ("M", "%Y-%m"),
    ("Q", "%Y-Q%q"),
)


@dataclass(frozen=True)
class Periods:
    """In order, and without the empty ones.

    Attributes
    ----------
    codes : (rows,) each row's period, or -1 without a time
    starts : (periods,) datetime64 or numbers; of pooled periods, that of the fullest
    names : such as `2024-Q1`, or `2024-01 to 2024-03` where thin periods were pooled
    """

    codes: Array
    starts: Array
    names: list[str]


def cut_periods(
    times: Array, most: int, least: int = LEAST_PERIOD, counted: Array | None = None
) -> Periods:
    """The finest round periods of which there are about `most` or fewer, each of `least` rows.

    Pooling stops at two periods, which may then be thin. Given a mask of `counted` rows, the others
    get a period but have no say in the cut.
    """
    known = ~pd.isna(times)
    codes = np.full(len(times), -1)
    counts = np.ones(known.sum(), dtype=bool) if counted is None else counted[known]
    if not counts.any():
        return Periods(codes, times[:0], [])
    if times.dtype.kind == "M":
        index, starts, names = _calendar_periods(pd.DatetimeIndex(times[known]), counts, most)
    else:
        index, starts, names = _round_periods(times[known].astype(float), counts, most)
    sizes = np.bincount(index, counts)
    pools = _pools(sizes, least)
    codes[known] = np.repeat(np.arange(len(pools)), [len(pool) for pool in pools])[index]
    return Periods(
        codes,
        starts[[pool[sizes[pool].argmax()] for pool in pools]],
        [" to ".join(dict.fromkeys([names[pool[0]], names[pool[-1]]])) for pool in pools],
    )


def _pools(sizes: Array, least: int) -> list[list[int]]:
    """Runs of periods: the thinnest joins its thinner neighbour, until none is thin."""
    pools, totals = [[period] for period in range(len(sizes))], sizes.tolist()
    while len(pools) > 2 and min(totals) < least:
        thin = totals.index(min(totals))
        before, after = ([np.inf, *totals, np.inf][thin + step] for step in (0, 2))
        first = thin - 1 if before <= after else thin
        pools[first : first + 2] = [pools[first] + pools[first + 1]]
        totals[first : first + 2] = [totals[first] + totals[first + 1]]
    return pools


def _central(values: Array) -> Array:
    """The values between the strays at either end."""
    ordered, n_strays = np.sort(values), int(_STRAYS * len(values))
    return np.asarray(ordered[n_strays : len(ordered) - n_strays])


def _calendar_periods(
    times: pd.DatetimeIndex, counted: Array, most: int
) -> tuple[Array, Array, list[str]]:
    central = pd.DatetimeIndex(_central(times.to_numpy()[counted]))
    has_hours = (times != times.normalize()).any()
    for position in range(0 if has_hours else 1, len(_CALENDAR)):
        unit, pattern = _CALENDAR[position]
        # Empty periods don't count, so that waves which lie far apart stay as they are.
        coarser = _CALENDAR[position + 1][0] if position + 1 < len(_CALENDAR) else "Y"
        n_periods, n_coarser = (central.to_period(u).nunique() for u in (unit, coarser))
        if (n_periods <= most and n_coarser < n_periods) or n_coarser == 1:
            index, periods = times.to_period(unit).factorize(sort=True)
            starts = periods.start_time
            named = starts if unit == "W" else periods
            return index, starts.to_numpy(), named.strftime(pattern).tolist()
    index, years, names = _round_periods(times.year.to_numpy(dtype=float), counted, most)
    return index, (years.astype(int) - 1970).astype("datetime64[Y]").astype("datetime64[s]"), names


def _round_periods(values: Array, counted: Array, most: int) -> tuple[Array, Array, list[str]]:
    central = _central(values[counted])
    if len(np.unique(central)) <= most:
        starts, index = np.unique(values, return_inverse=True)
        return index, starts, [f"{start:.10g}" for start in starts]
    least = np.ptp(central) / (most - 1)
    widths = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
    width = widths[widths >= least][0]
    starts, index = np.unique(np.floor(values / width + 1e-9) * width, return_inverse=True)
    return index, starts, [f"{start:.10g}" for start in starts]
