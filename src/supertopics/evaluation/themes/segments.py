"""Which rows are set against which: the groups of a column, or each period and the one before."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.notes import Note, caution, notice, screened
from supertopics.core.state import SavedState, State
from supertopics.evaluation.stats.clustered import MIN_ROWS
from supertopics.text.cleaning.personal import mask_personal

REST, OTHER = "(rest)", "(other)"
# More comparisons than this are more than anyone reads, and each weakens the test of the others.
MAX_SEGMENTS = 30
# A column whose groups are all small, and hold fewer rows than this on average, names rows.
_LEAST_MEAN_SIZE = 5
# With about 200 texts on each side, a rise from 1% to 8% of them begins to show.
_TEXTS_PER_PERIOD, _FEWEST_PERIODS, _MOST_PERIODS = 200, 4, 12


@dataclass(frozen=True)
class Segmentation:
    """The rows divided by one column.

    Attributes
    ----------
    codes : (rows,) positions in `names`, or -1 for a row that is left out
    names : in order; none if the column makes no groups to compare
    period : whether these are periods
    """

    by: str
    codes: Array
    names: list[str]
    period: bool
    notes: list[Note]

    def export_state(self) -> State:
        """Its notes are kept as they are worded."""
        return vars(self) | {"notes": list(map(str, self.notes))}

    @classmethod
    def from_state(cls, state: SavedState, n_rows: int) -> "Segmentation":
        """From its fields, as they were saved."""
        names = state.strings("names")
        codes = state.array("codes", (n_rows,), np.int64, low=-1, high=len(names) - 1)
        period = state.value("period", bool)
        kind = notice if names else caution
        notes = [kind("segments", "{text}", text=text) for text in state.strings("notes")]
        return cls(state.value("by", str), codes, names, period, notes)


def segmentations(corpus: Corpus) -> list[Segmentation]:
    """By each column of segments, and then by period."""
    columns = [] if corpus.segments is None else corpus.segments.items()
    found = [_by_segment(str(name), column, corpus.has_text) for name, column in columns]
    if corpus.times is not None:
        found.append(_by_period(corpus.time_column, corpus.times, corpus.has_text))
    return [replace(cut, notes=list(map(screened, cut.notes))) for cut in found]


def uncompared(corpus: Corpus) -> list[Note]:
    """Why columns make no groups to compare, which is better known before a long fit."""
    return [note for cut in segmentations(corpus) if not cut.names for note in cut.notes]


def _by_segment(by: str, column: pd.Series, has_text: Array) -> Segmentation:
    codes, names = _groups(column)
    sizes = np.bincount(codes[has_text & (codes >= 0)], minlength=len(names))
    if (obstacle := _obstacle(by, names, sizes)) is not None:
        return Segmentation(by, np.full(len(codes), -1), [], False, [obstacle])
    notes = []
    if n_blank := int((codes < 0).sum()):
        wording = "{n:counted row} {are} blank in {by!r}, and left out of its comparisons."
        notes.append(
            notice("segments", wording, n=n_blank, by=by, are="is" if n_blank == 1 else "are")
        )
    kept = np.sort(np.argsort(-sizes, kind="stable")[:MAX_SEGMENTS])
    kept = kept[sizes[kept] >= MIN_ROWS]
    if len(kept) and len(names) - len(kept) > 1:
        pooled = (codes >= 0) & ~np.isin(codes, kept)
        wording = (
            "The {n:,} smallest groups of {by!r}, with {texts:,} texts, are pooled as {other}."
        )
        sizes_pooled = {"n": len(names) - len(kept), "texts": int(pooled[has_text].sum())}
        notes.append(notice("segments", wording, by=by, other=OTHER, **sizes_pooled))
        codes = np.where(pooled, len(kept), pd.Index(kept).get_indexer(codes))
        names = [*(names[code] for code in kept), OTHER]
    return Segmentation(by, codes, names, False, notes)


def _obstacle(by: str, names: list[str], sizes: Array) -> Note | None:
    """Why the column makes no groups to compare, if so."""
    if len(names) < 2:
        has = "only one value, {value!r}" if names else "no values"
        wording = f"{{by!r}} has {has}, so there is nothing to compare."
        return caution("segments", wording, by=by, value="".join(names))
    if sizes.max() < MIN_ROWS and (sizes.mean() < _LEAST_MEAN_SIZE or len(names) > MAX_SEGMENTS):
        wording = (
            "{by!r} is not compared: it has {n:,} values in {texts:,} texts, and none has the "
            "{least} texts that a group needs. Choose a column with a few values, or band this one."
        )
        return caution("segments", wording, by=by, n=len(names), texts=sizes.sum(), least=MIN_ROWS)
    return None


def _by_period(by: str, times: Array, has_text: Array) -> Segmentation:
    most = int(np.clip(has_text.sum() // _TEXTS_PER_PERIOD, _FEWEST_PERIODS, _MOST_PERIODS))
    periods = cut_periods(times, most, counted=has_text)
    if len(periods.names) < 2:
        wording = "All of {by!r} lies in one period, so no change is measured."
        note = caution("segments", wording, by=by)
        return Segmentation(by, np.full(len(times), -1), [], True, [note])
    return Segmentation(by, periods.codes, periods.names, True, [])


def _groups(column: pd.Series) -> tuple[Array, list[str]]:
    """Each row's group or -1, and the groups' names, in the order of their numbers if all are."""
    codes, values = pd.factorize(column)
    texts = pd.Series(
        [f"{value:.15g}" if isinstance(value, float) else str(value).strip() for value in values],
        dtype=object,
    )
    names = texts[texts != ""].drop_duplicates().sort_values()
    numbers = pd.to_numeric(names, errors="coerce")
    if numbers.notna().all():
        names = names.iloc[np.argsort(numbers.to_numpy(), kind="stable")]
    return np.append(pd.Index(names).get_indexer(texts), -1)[codes], _masked(names.tolist())


def _masked(names: list[str]) -> list[str]:
    """Those with a personal detail are covered, and numbered by their place to stay distinct."""
    covered = enumerate(zip(names, map(mask_personal, names), strict=True), 1)
    return [name if shown == name else f"{shown} #{place}" for place, (name, shown) in covered]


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
