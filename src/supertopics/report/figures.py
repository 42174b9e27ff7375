"""Matplotlib figures of topics, of errors and of compared fits; see `supertopics.plots`.

`names` are the topics' names, as in `result.topics["name"]`. `documents` is `result.documents`, of
which the held-out rows are drawn, or any table with the columns `target` and `prediction`, of which
all labelled rows are.
"""

import io
import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import scipy
import sklearn
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.ticker import NullLocator, PercentFormatter

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.options import DETECT
from supertopics.core.summary import TopicSummary
from supertopics.evaluation.scores.diagnostics import calibration_bins, timeline
from supertopics.evaluation.stats.regression import FINDING_LEVEL
from supertopics.report.data import ReportData
from supertopics.report.formats import direction, share_of_texts
from supertopics.report.sentences import base_of, share_base
from supertopics.report.view import View
from supertopics.tables import as_pandas
from supertopics.tables.columns.times import parse_times
from supertopics.tables.table import Column

COLOURS = (
    *("#1f5fa8", "#bb5415", "#177a65", "#8347a8", "#8d6c08"),
    *("#b8366b", "#12799a", "#5a7a1d", "#7d4f35", "#4a4fb5"),
)
BLUE, ORANGE = COLOURS[:2]
GREY, FAINT = "#6b7686", "#e6e9ee"
BLUES = LinearSegmentedColormap.from_list("supertopics", ["#f5f6f8", BLUE])
# The page's classes.
_CLASSES = {f"c{n}": colour for n, colour in enumerate(COLOURS)} | {"neutral": "#c3cad4"}
_CLASSES |= {"good": BLUE, "higher": BLUE, "bad": ORANGE, "lower": ORANGE}
_TEXT_LENGTH = 40
_MAX_LABELS = 200
_PANELS = {
    "score": "Score on unseen rows",
    "coherence": "Coherence (NPMI)",
    "diversity": "Diversity",
    "stability": "Stability across seeds",
    "seconds": "Seconds per fit",
}
_HINT = "Pass the table that compare makes."


class NotebookFigure(Figure):
    """A notebook shows a plain Figure only once pyplot has been imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(width: float, height: float) -> Figure:
    """Of this size in inches, and unknown to pyplot."""
    return NotebookFigure(figsize=(width, height), layout="constrained")


def canvas(ax: Axes | None, width: float, height: float) -> tuple[Figure, Axes]:
    """The user's axes, or those of a new figure, without a frame at the top and the right."""
    axes = new_figure(width, height).add_subplot() if ax is None else ax
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    figure = axes.figure.figure
    assert isinstance(figure, Figure)
    return figure, axes


def shown(text: object, length: int = _TEXT_LENGTH) -> str:
    """One short, printable line."""
    line = "".join(letter for letter in " ".join(str(text).split()) if letter.isprintable())
    return line if len(line) <= length else line[: length - 1] + "…"


def literal(texts: Iterable[str]) -> dict[str, Any]:
    """Text properties for users' words: never mathtext or TeX, and in fonts that have them."""
    letters = frozenset(letter for text in texts for letter in text if not letter.isascii())
    families = [*rcParams["font.family"], *_fallback_families(letters)]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def set_names(
    axis: Any, names: Sequence[object], length: int = _TEXT_LENGTH, **properties: Any
) -> None:
    """Name the ticks 0, 1, … of an x or y axis."""
    texts = [shown(name, length) for name in names]
    axis.set_ticks(range(len(texts)), texts, **literal(texts), **properties)
    axis.set_tick_params(length=0)


def topic_titles(n_topics: int, names: Sequence[str] | None) -> list[str]:
    """Each topic's number, and its name if names are given."""
    if names is None:
        return [str(topic) for topic in range(n_topics)]
    if len(names) < n_topics:
        raise InputError(f"There are {n_topics} topics, but only {len(names)} names.")
    return [shown(f"{topic} {name}") for topic, name in enumerate(list(names)[:n_topics])]


def require_columns(table: pd.DataFrame, columns: Sequence[str], hint: str) -> None:
    """Refuse a table that lacks one of them, with `hint` on which table to pass."""
    missing = [name for name in columns if name not in getattr(table, "columns", ())]
    if missing:
        raise InputError(f"The table has no column {missing[0]!r}. {hint}")


@cache
def _fallback_families(letters: frozenset[str]) -> tuple[str, ...]:
    """Installed families that have the letters which Matplotlib's own font lacks."""
    missing = _lacking(font_manager.findfont("DejaVu Sans"), letters)
    families = []
    regular = [font for font in font_manager.fontManager.ttflist if font.style == "normal"]
    for font in sorted(regular, key=lambda f: ("Sans" not in f.name, "Mono" in f.name, f.name)):
        if not missing:
            break
        # Matplotlib's last resort has a box for every letter.
        if "Last Resort" not in font.name and (left := _lacking(font.fname, missing)) != missing:
            families.append(font.name)
            missing = left
    return tuple(families)


def _lacking(path: str, letters: frozenset[str]) -> frozenset[str]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):
        return letters
    return frozenset(letter for letter in letters if not font.get_char_index(ord(letter)))


def drivers_chart(data: ReportData, rows: int, ax: Axes | None) -> Figure:
    """The first rows of the page's ranking."""
    view = View(data)
    if (ranking := view.ranking) is None or not ranking.measured:
        raise InputError("There are no drivers to draw: they need a target, and rows to test on.")
    if rows < 1:
        raise InputError(f"rows must be at least 1; got {rows!r}.")
    units, bars = ranking.impacts, []
    for row in ranking.rows[:rows]:
        name = row.name.text + (f" with {row.outcome.title}" if row.outcome else "")
        figures = f"{units.signed(row.impact)} (in {share_of_texts(row.mention_share)} of texts)"
        bars.append((name, 0.0, row.impact or 0, row.colour, figures))
    n_all = len(ranking.rows) + ranking.table.n_left_out
    note = f"Of {share_base(view)}. Lines are 95% intervals, and grey is not clear."
    note += f" The first {len(bars)} of {n_all:,} rows." * (len(bars) < n_all)
    unit = "points of the label’s share" if ranking.by_label else view.measure.units
    figure, axes = _bars(ax, bars, units.scale, f"Themes by their impact, in {unit}", note)
    limits = axes.get_xlim()
    ends = np.array([(row.impact_low, row.impact_high) for row in ranking.rows[:rows]], float)
    axes.hlines(
        range(len(bars)), *(units.scale * ends.T), color="#1b2430", alpha=0.6, linewidth=1.2
    )
    reach = units.scale * ranking.axis.low, units.scale * ranking.axis.high
    axes.set_xlim(min(limits[0], reach[0]), max(limits[1], reach[1]))
    axes.axvline(0, color=GREY, linewidth=0.8)
    return figure


def gap_chart(data: ReportData, by: str | None, segment: object, ax: Axes | None) -> Figure:
    """One of the page's waterfalls."""
    columns = {each.by: each for each in View(data).breakdowns}
    if not columns:
        raise InputError("There is no gap to draw: fit with a segment or a time column.")
    if (column := columns.get(next(iter(columns)) if by is None else by)) is None:
        raise InputError(f"by must be one of {', '.join(map(repr, columns))}; got {by!r}.")
    ordered = [*filter(None, [column.leading]), *sorted(column.comparisons, key=lambda c: -c.size)]
    found = (each for each in ordered if segment is None or each.figures.segment == str(segment))
    if (gap := next(found, None)) is None:
        known = ", ".join(dict.fromkeys(repr(each.figures.segment) for each in column.comparisons))
        raise InputError(f"segment must be one of {known}; got {segment!r}.")
    both, units = gap.figures, gap.units
    sizes = base_of(both.n, both.n_effective), base_of(both.n_against, both.n_effective_against)
    note = "Of {} and {}. Grey is not clear.".format(*sizes)
    if not gap.has_outcome:
        note += f" {both.n_others} more themes are left out." * bool(both.n_others)
        bars = [
            (
                s.name.text,
                s.share_against,
                s.share,
                direction(s.share - s.share_against, clear=s.differs),
                f"{share_of_texts(s.share_against)} to {share_of_texts(s.share)}",
            )
            for s in gap.steps
        ]
        return _bars(ax, bars, 100, f"{gap.title}, in % of texts", note)[0]
    bars = [
        (
            bar.title,
            bar.start,
            bar.end,
            gap.colour(bar.contribution, clear=bool(bar.step and bar.step.contributes)),
            units.signed(bar.contribution),
        )
        for bar in gap.bars
    ]
    first, last = (
        (name, mean or 0, mean or 0, "neutral", units.level(mean))
        for name, mean in ((gap.against, both.mean_against), (both.segment, both.mean))
    )
    title = f"{gap.title}, in {'%' if gap.label else gap.measure.units}"
    figure, axes = _bars(ax, [first, *bars, last], units.scale, title, note)
    axes.scatter(units.scale * np.array([first[1], last[1]]), [0, len(bars) + 1], color="#1b2430")
    return figure


def _bars(
    ax: Axes | None,
    bars: list[tuple[str, float, float, str, str]],
    scale: int,
    title: str,
    note: str,
) -> tuple[Figure, Axes]:
    """Each has a name, a start, an end, a class of colour, and figures to write at the right."""
    figure, axes = canvas(ax, 9, 1.3 + 0.3 * len(bars))
    names, starts, ends, colours, figures = zip(*bars, strict=True)
    left, places = scale * np.array(starts), range(len(bars))
    axes.use_sticky_edges = False
    axes.barh(
        places, scale * np.array(ends) - left, 0.6, left, color=[_CLASSES[c] for c in colours]
    )
    set_names(axes.yaxis, names, length=70, fontsize=9)
    right = axes.secondary_yaxis("right")
    set_names(right.yaxis, figures, fontsize=9)
    right.spines[:].set_visible(False)
    axes.set_ylim(len(bars) - 0.4, -0.6)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color=FAINT)
    axes.set_title(shown(title, 90), loc="left", fontsize=11, **literal([title]))
    axes.set_xlabel(shown(note, 200), fontsize=8, color=GREY, wrap=True, **literal([note]))
    return figure, axes


def topic_order(label_topic: Array) -> Array:
    """Topics by their main label and then by its weight, with widely shared ones last."""
    weights = label_topic.max(axis=0)
    return np.lexsort((-weights, label_topic.argmax(axis=0), weights < 0.5))


def map_positions(summary: TopicSummary, random_state: int = 0) -> tuple[Array, Array]:
    """t-SNE positions in the unit square: (topics, 2) and (labels, 2)."""
    points = _points(summary)
    centred = points - points.mean(axis=0)
    values, vectors = np.linalg.eigh(centred @ centred.T)
    plane = np.zeros((len(points), 2))
    plane[:, : len(points)] = (vectors * np.sqrt(np.where(values > 1e-10, values, 0)))[:, :-3:-1]
    # Three points lie in a plane as they are, and equal points have no neighbours to prefer.
    if len(points) > 3 and plane.any():
        jitter = np.random.default_rng(random_state).normal(size=plane.shape) * 1e-6
        plane = sklearn.manifold.TSNE(
            perplexity=float(np.clip(len(points) / 5, 2, 20)),
            early_exaggeration=4,
            learning_rate=10.0,
            max_iter=750,
            metric="precomputed",
            method="exact" if len(points) < 300 else "barnes_hut",
            init=plane / plane[:, 0].std() * 1e-4 + jitter,
            random_state=random_state,
        ).fit_transform(scipy.spatial.distance.squareform(scipy.spatial.distance.pdist(points)))
    extent = np.ptp(plane, axis=0)
    plane = np.where(extent > 0, (plane - plane.min(axis=0)) / np.maximum(extent, 1e-12), 0.5)
    n_topics = len(summary.topic_word)
    return plane[:n_topics], plane[n_topics:]


def _points(summary: TopicSummary) -> Array:
    """Unit vectors of the topics, then of the labels.

    Without the model's own vectors a topic is its word distribution, and a label is the mixture
    of its topics. Their square roots are unit vectors, and give Hellinger distances.
    """
    has_labels = summary.label_topic is not None
    if summary.topic_vectors is not None and not has_labels:
        points = summary.topic_vectors
    elif summary.topic_vectors is not None and summary.label_vectors is not None:
        points = np.vstack([summary.topic_vectors, summary.label_vectors])
    elif summary.label_topic is not None:
        mixtures = (summary.label_topic**2 * summary.shares) @ summary.topic_word
        points = np.sqrt(np.vstack([summary.topic_word, mixtures]))
    else:
        points = np.sqrt(summary.topic_word)
    points = np.asarray(points, dtype=float)
    return np.asarray(points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12))


def heat_map(
    topics: TopicSummary | Array,
    *,
    labels: Sequence[object] | None = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """λ, each label's weight in each topic, with topics ordered by their main label.

    `topics` is `result.summary`, or a classifier's `label_topic_` with `labels=classes_`.
    """
    weights = topics.label_topic if isinstance(topics, TopicSummary) else np.asarray(topics)
    if weights is None or weights.ndim != 2:
        raise InputError("A heat map needs a classifier's (labels, topics) weights.")
    rows = _label_names(topics, labels, len(weights))
    order, titles = topic_order(weights), topic_titles(weights.shape[1], names)
    height = 1.4 + 0.22 * len(rows) + (0 if names is None else 1.8)
    figure, axes = canvas(ax, 4 + 0.18 * len(order), height)
    image = axes.imshow(weights[:, order], cmap=BLUES, vmin=0, vmax=1, aspect="auto")
    set_names(axes.yaxis, rows, fontsize=9)
    upright = 0 if names is None and len(order) <= 100 else 90
    set_names(axes.xaxis, [titles[topic] for topic in order], fontsize=8, rotation=upright)
    axes.set_xlabel("Topic")
    axes.spines[:].set_visible(False)
    figure.colorbar(image, ax=axes, label="Weight", fraction=0.04, pad=0.02)
    return figure


def topic_map(
    topics: TopicSummary | Array,
    *,
    label_topic: Array | None = None,
    labels: Sequence[object] | None = None,
    names: Sequence[str] | None = None,
    random_state: int = 0,
    ax: Axes | None = None,
) -> Figure:
    """A t-SNE map of topics and labels, from the model's vectors or else from topics' words.

    `topics` is `result.summary`, or an estimator's `topic_word_`, optionally with its
    `label_topic_` and `labels=classes_`.
    """
    summary = topics if isinstance(topics, TopicSummary) else _bare_summary(topics, label_topic)
    topic_places, label_places = map_positions(summary, random_state)
    titles = topic_titles(len(topic_places), names)
    label_names = [shown(name) for name in _label_names(topics, labels, len(label_places))]
    colours = [BLUE] * len(titles)
    if summary.label_topic is not None:
        colours = [
            COLOURS[column.argmax() % len(COLOURS)] if column.max() > 0.6 else GREY
            for column in summary.label_topic.T
        ]
    figure, axes = canvas(ax, 9, 7)
    text = literal([*titles, *label_names])
    text.update(textcoords="offset points", ha="center", va="center")
    offsets = _away_from_neighbours(np.vstack([topic_places, label_places]))
    axes.scatter(topic_places[:, 0], topic_places[:, 1], s=36, c=colours)
    for title, place, offset in zip(titles, topic_places, offsets, strict=False):
        axes.annotate(title, place, (0, offset), fontsize=7.5, color=GREY, **text)
    for row, (name, place) in enumerate(zip(label_names, label_places, strict=True)):
        colour = COLOURS[row % len(COLOURS)]
        axes.scatter(place[0], place[1], s=150, marker="*", color=colour, edgecolor="white")
        axes.annotate(
            name, place, (0, 1.3 * offsets[len(titles) + row]), fontsize=9.5, color=colour, **text
        )
    axes.margins(0.1)
    axes.set_axis_off()
    return figure


def effects(
    table: pd.DataFrame,
    *,
    label: object = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Topics ranked by effect, with 95% intervals; filled where the adjusted p is below 0.05.

    `table` is `result.effects`. Of two labels the second is shown; of more, name the `label`.
    """
    require_columns(
        table, ["topic", "estimate", "low", "high", "p_adjusted"], "Pass result.effects."
    )
    if table["estimate"].isna().all():
        raise InputError("There are no effects to draw: they need a target and held-out rows.")
    titles = topic_titles(int(table["topic"].max()) + 1, names)
    outcome = "the target"
    if "label" in table and table["label"].notna().any():
        known = table["label"].astype(str).unique().tolist()
        chosen = known[-1] if label is None and len(known) <= 2 else str(label)
        if chosen not in known:
            raise InputError(f"label must be one of {', '.join(map(repr, known))}; got {label!r}.")
        table, outcome = table[table["label"].astype(str) == chosen], f"P({shown(chosen)})"
    rows = table.dropna(subset="estimate").sort_values("estimate", kind="stable")
    clear = rows["p_adjusted"] < FINDING_LEVEL
    colours = np.where(clear, np.where(rows["estimate"] > 0, BLUE, ORANGE), GREY).tolist()
    faces = np.where(clear, colours, "white").tolist()
    figure, axes = canvas(ax, 7.5, 1.2 + 0.24 * len(rows))
    places = np.arange(len(rows))
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(places, rows["low"], rows["high"], colors=colours)
    axes.scatter(rows["estimate"], places, facecolors=faces, edgecolors=colours, zorder=3)
    set_names(axes.yaxis, [titles[topic] for topic in rows["topic"]], fontsize=9)
    axes.set_xlabel(f"Change in {outcome} per 10 points of share", **literal([outcome]))
    axes.set_ylabel("Topic")
    axes.grid(axis="x", color=FAINT)
    return figure


def shares_over_time(
    shares: pd.DataFrame | Array,
    times: Any,
    *,
    topics: Sequence[int] | None = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Mean shares by period, of the given `topics` or of the six that change most.

    `shares` is `result.documents` or what `transform` returns. `times` has a date, or a number
    such as a year, for each row.
    """
    moments = _as_times(times)
    if len(moments) != len(shares):
        raise InputError(f"There are {len(shares)} documents, but {len(moments)} times.")
    if isinstance(shares, pd.DataFrame):
        require_columns(shares, ["topic_0"], "Pass result.documents, or an array of shares.")
        has_words = np.asarray(shares.get("n_words", np.ones(len(shares))) > 0)
        shares, moments = shares.filter(regex=r"^topic_\d+$")[has_words], moments[has_words]
    if pd.isna(moments).all():
        raise InputError("No document has both words and a time.")
    periods = timeline(np.asarray(shares, dtype=float), moments)
    titles = topic_titles(periods.shares.shape[1], names)
    if topics is None:
        topics = np.argsort(-periods.shares.std(axis=0), kind="stable")[:6].tolist()
    if not all(0 <= topic < len(titles) for topic in topics):
        raise InputError(f"topics must be numbers from 0 to {len(titles) - 1}; got {topics!r}.")
    figure, axes = canvas(ax, 9, 4.2)
    for place, topic in enumerate(topics):
        colour = COLOURS[place % len(COLOURS)]
        axes.plot(periods.starts, periods.shares[:, topic], ".-", color=colour, label=titles[topic])
    legend = axes.legend(title="Topic", frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    for text in legend.get_texts():
        text.set(**literal(titles))
    axes.set(ylabel="Mean share", ylim=(0, None))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", color=FAINT)
    return figure


def _away_from_neighbours(places: Array) -> Array:
    """Points to move each name up or down by. Names are wide, so sideways distance counts less."""
    gaps = places[:, None] - places
    distances = np.hypot(gaps[..., 0] / 4, gaps[..., 1]) + 9 * np.eye(len(places))
    return np.where(gaps[np.arange(len(places)), distances.argmin(axis=1), 1] > 0, 9, -9)


def _as_times(times: Any) -> Array:
    return parse_times(Column.of_values(as_pandas(times), "times"), DETECT, [])


def _label_names(topics: object, labels: Sequence[object] | None, n_labels: int) -> list[object]:
    if labels is None:
        labels = topics.labels[:n_labels] if isinstance(topics, TopicSummary) else range(n_labels)
    if len(labels) != n_labels:
        raise InputError(f"There are weights for {n_labels} labels, but {len(labels)} labels.")
    return list(labels)


def _bare_summary(topic_word: Array, label_topic: Array | None) -> TopicSummary:
    words = np.asarray(topic_word, dtype=float)
    if words.ndim != 2 or (
        label_topic is not None and np.shape(label_topic)[1:] != words.shape[:1]
    ):
        raise InputError("topics must be (topics, words), and label_topic (labels, topics).")
    even = np.full(len(words), 1 / len(words))
    weights = None if label_topic is None else np.asarray(label_topic)
    return TopicSummary([], words, even, [], weights)


def confusion(documents: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Actual against predicted labels, shaded by row, with each label's number of documents."""
    actual, predicted = _labels(_scored_rows(documents))
    labels = sorted({*actual, *predicted}, key=lambda label: (isinstance(label, str), label))
    if len(labels) > _MAX_LABELS:
        raise InputError(
            f"There are {len(labels)} labels, too many to draw. For a numeric target use "
            "predicted_against_actual."
        )
    counts = pd.crosstab(actual, predicted).reindex(index=labels, columns=labels, fill_value=0)
    cells, support = counts.to_numpy(), counts.sum(axis=1).to_numpy()
    shades = cells / np.maximum(support, 1)[:, None]
    side = 3 + min(0.4 * len(labels), 6 + 0.1 * len(labels))
    figure, axes = canvas(ax, side + 1, side)
    axes.imshow(shades, cmap=BLUES, vmin=0, vmax=1)
    if len(labels) <= 30:
        for row, column in np.argwhere(cells):
            colour = "white" if shades[row, column] > 0.55 else "black"
            text = str(cells[row, column])
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=8)
    rows = [f"{str(label)[:30]} ({n})" for label, n in zip(labels, support, strict=True)]
    set_names(axes.yaxis, rows, fontsize=9)
    set_names(axes.xaxis, labels, fontsize=9, rotation=45, ha="right", rotation_mode="anchor")
    axes.set(xlabel="Predicted", ylabel="Actual (documents)")
    axes.spines[:].set_visible(False)
    return figure


def predicted_against_actual(documents: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """For a numeric target: one dot per document, which lies on the diagonal if it is right."""
    rows = _scored_rows(documents)
    try:
        actual, predicted = rows["target"].astype(float), rows["prediction"].astype(float)
    except (TypeError, ValueError) as error:
        raise InputError("The target is not a number. For labels use confusion.") from error
    figure, axes = canvas(ax, 5, 5)
    opacity = float(np.clip(12 / np.sqrt(len(rows)), 0.05, 0.7))
    axes.scatter(predicted, actual, s=12, color=BLUE, alpha=opacity, linewidths=0)
    limits = [*axes.get_xlim(), *axes.get_ylim()]
    _square(axes, min(limits), max(limits))
    axes.set(xlabel="Predicted", ylabel="Actual")
    return figure


def calibration(documents: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """How often predicted labels are right, by their `confidence`, with 95% intervals."""
    require_columns(documents, ["confidence"], "Calibration is drawn for labels.")
    rows = _scored_rows(documents).dropna(subset="confidence")
    actual, predicted = _labels(rows)
    bins = calibration_bins(rows["confidence"].to_numpy(float), (actual == predicted).to_numpy())
    figure, axes = canvas(ax, 5, 5)
    axes.vlines(bins["confidence"], bins["low"], bins["high"], color=BLUE, alpha=0.45)
    axes.plot(bins["confidence"], bins["correct"], "o", color=BLUE, clip_on=False)
    _square(axes, 0, 1)
    axes.set(xlabel="Confidence", ylabel="Share right")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure


def _scored_rows(documents: pd.DataFrame) -> pd.DataFrame:
    require_columns(
        documents, ["target", "prediction"], "Pass result.documents of a supervised fit."
    )
    rows = documents[documents["split"] == "holdout"] if "split" in documents else documents
    rows = rows.dropna(subset=["target", "prediction"]).reset_index(drop=True)
    if rows.empty:
        raise InputError("There are no held-out rows with a target and a prediction to draw.")
    return rows


def _labels(rows: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Comparable labels: several in a list are joined, and 1.0 (from a column with gaps) is 1."""

    def plain(label: object) -> object:
        if isinstance(label, list | tuple | set | np.ndarray):
            return "|".join(sorted(map(str, label))) or "[]"
        return int(label) if isinstance(label, float) and label.is_integer() else label

    actual, predicted = (
        pd.Series([plain(label) for label in rows[name]], dtype=object)
        for name in ("target", "prediction")
    )
    return actual, predicted


def _square(axes: Axes, low: float, high: float) -> None:
    axes.plot([low, high], [low, high], "--", color=GREY, linewidth=0.9, zorder=1)
    axes.set(xlim=(low, high), ylim=(low, high), aspect="equal")
    axes.grid(color=FAINT)


def coherence_against_diversity(table: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Either is easy to inflate alone, so the best fits are at the top right.

    `table` has the columns `model`, `coherence` and `diversity`, and perhaps `n_topics`.
    """
    require_columns(table, ["model", "coherence", "diversity"], _HINT)
    figure, axes = canvas(ax, 8, 4.8)
    _scatter_quality(axes, table)
    _legend(axes, table, axes)
    return figure


def comparison(table: pd.DataFrame) -> Figure:
    """Each measure against the number of topics, one line per model; the recommended fit is ringed.

    `table` has the columns `model` and `n_topics`, and any of `score`, `score_error`,
    `coherence`, `diversity`, `stability`, `seconds` and `recommended`.
    """
    require_columns(table, ["model", "n_topics"], _HINT)
    measures = [name for name in _PANELS if name in table and table[name].notna().any()]
    if not measures:
        raise InputError(f"The table has no value in any of {', '.join(_PANELS)}. {_HINT}")
    has_quality = {"coherence", "diversity"} <= set(measures)
    n_panels = len(measures) + has_quality
    n_rows, n_columns = math.ceil(n_panels / 3), min(n_panels, 3)
    figure = new_figure(3.7 * n_columns, 0.5 + 3 * n_rows)
    panels = [
        canvas(figure.add_subplot(n_rows, n_columns, n + 1), 0, 0)[1] for n in range(n_panels)
    ]
    for axes, measure in zip(panels, measures, strict=False):
        _lines(axes, table, measure)
    if has_quality:
        _scatter_quality(panels[-1], table)
        panels[-1].set_title("Coherence against diversity", loc="left", fontsize=11)
    _legend(figure, table, panels[0])
    return figure


def _by_model(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame, str]]:
    return [
        (shown(model), rows, COLOURS[place % len(COLOURS)])
        for place, (model, rows) in enumerate(table.groupby("model", sort=False, observed=True))
    ]


def _lines(axes: Axes, table: pd.DataFrame, measure: str) -> None:
    for _, unordered, colour in _by_model(table):
        rows = unordered.sort_values("n_topics")
        values = rows[measure].astype(float)
        axes.plot(rows["n_topics"], values, "o-", color=colour, markersize=4.5)
        if measure == "score" and "score_error" in rows:
            error = rows["score_error"].astype(float)
            axes.vlines(rows["n_topics"], values - error, values + error, color=colour, alpha=0.5)
    _ring_recommended(axes, table, "n_topics", measure)
    counts = sorted(table["n_topics"].unique())
    axes.set(xscale="log", xlabel="Topics")
    axes.set_xticks(counts, [str(n) for n in counts])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_title(_PANELS[measure], loc="left", fontsize=11)
    axes.margins(0.1)
    if measure == "seconds":
        axes.set_ylim(bottom=0)
    axes.grid(axis="y", color=FAINT)


def _scatter_quality(axes: Axes, table: pd.DataFrame) -> None:
    for _, rows, colour in _by_model(table):
        axes.plot(rows["diversity"], rows["coherence"], "o", color=colour, markersize=5)
    if "n_topics" in table:
        for fit in table.itertuples():
            place = (fit.diversity, fit.coherence)
            axes.annotate(
                str(fit.n_topics), place, (7, 3), textcoords="offset points", fontsize=8, color=GREY
            )
    _ring_recommended(axes, table, "diversity", "coherence")
    axes.set(xlabel=_PANELS["diversity"], ylabel=_PANELS["coherence"])
    axes.margins(0.12)
    axes.grid(color=FAINT)


def _ring_recommended(axes: Axes, table: pd.DataFrame, across: str, up: str) -> None:
    if "recommended" in table and table["recommended"].any():
        best = table[table["recommended"].astype(bool)]
        ring = {"markersize": 12, "markerfacecolor": "none", "markeredgecolor": "black"}
        (line,) = axes.plot(best[across], best[up].astype(float), "o", label="Recommended")
        line.set(**ring)


def _legend(holder: Axes | Figure, table: pd.DataFrame, axes: Axes) -> None:
    """`axes` was drawn with one line per model, and then perhaps the ring."""
    names = [name for name, _, _ in _by_model(table)]
    names += ["Recommended"] * ("recommended" in table and bool(table["recommended"].any()))
    lines = axes.get_lines()[-len(names) :]
    if isinstance(holder, Figure):
        columns = min(len(names), 7)
        legend = holder.legend(lines, names, frameon=False, loc="outside upper left", ncols=columns)
    else:
        # Inside the axes, its markers would pass for fits.
        legend = holder.legend(lines, names, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    for text in legend.get_texts():
        text.set(**literal(names))
