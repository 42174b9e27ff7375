"""The map of topics, and the themes' trends over time."""

from supertopics.report.view.marks import place_names, roomy_canvas
from supertopics.report.view.themes import Data, Sheet, Subjects

# Beyond these, a map or a wall of small charts can no longer be read.
_MAX_TOPICS, _MAX_LABELS, _MAX_TRENDS = 300, 40, 60
# The narrowest canvases, in pixels, that charts.css gives each of the map's two arrangements.
_WIDE, _NARROW = 860, 268
# The longest names, in characters, on a map of up to so many marks.
_WIDE_NAMES, _NARROW_NAMES = ((80, 32), (200, 16)), ((55, 14),)


def topic_map(subjects: Subjects) -> Data | None:
    """Marks with a place on a wide canvas and on a narrow one, and as much name as fits."""
    if len(subjects.topics) < 3:
        return None
    largest = sorted(subjects.topics, key=lambda topic: -topic["share"])[:_MAX_TOPICS]
    topics = [_mark(topic, topic["name"]) for topic in largest]
    placed = [label for label in subjects.labels if label["position"] and label["topics"]]
    few = len(placed) <= _MAX_LABELS and len(placed) + len(topics) <= _NARROW_NAMES[0][0]
    labels = [_mark(label, label["title"]) for label in placed[: None if few else 0]]
    layout: Data = {"labels": labels, "topics": topics}
    marks = labels + topics
    for name, width, lengths in (("wide", _WIDE, _WIDE_NAMES), ("narrow", _NARROW, _NARROW_NAMES)):
        length = next((length for most, length in lengths if len(marks) <= most), 0)
        canvas = roomy_canvas(marks, width, length)
        place_names(marks, name, canvas)
        layout[f"{name}_height"] = canvas.height
    layout["sheet"] = [
        ["kind", "number", "name", "x", "y"],
        *(["label", None, label["name"], *label["position"]] for label in labels),
        *(["topic", topic["number"], topic["name"], *topic["position"]] for topic in topics),
    ]
    return layout


def _mark(subject: Data, text: str) -> Data:
    # The outermost marks keep a little off the edge.
    return subject | {"text": text, "position": [0.06 + 0.88 * at for at in subject["position"]]}


def trends(timeline: Data, subjects: Subjects) -> list[Data]:
    """The largest themes, from those that peak first to those that peak last.

    A thin period never sets a peak, unless all of them are thin: then there is none.
    """
    firm = [period for period, thin in enumerate(timeline["thin"]) if not thin]
    lines = [line for line in timeline["lines"] if subjects.kept(line["topics"])]
    shown = []
    for line in sorted(lines, key=lambda line: -sum(line["shares"]))[:_MAX_TRENDS]:
        peak = max(firm, key=line["shares"].__getitem__, default=None)
        top = max(line["shares"]) if peak is None else line["shares"][peak]
        colour = subjects.all_topics[line["topics"][0]]["colour"]
        shown.append(subjects.named(line) | {"peak": peak, "top": top, "colour": colour})
    return sorted(shown, key=lambda line: line["peak"] or 0)


def trends_sheet(timeline: Data, lines: list[Data]) -> Sheet:
    """A row for each period, and a column for each line."""
    names = [line["theme"] + (f" ({line['side']})" if line["side"] else "") for line in lines]
    columns = [timeline["names"], timeline["sizes"], timeline["thin"]]
    rows = zip(*columns, *(line["shares"] for line in lines), strict=True)
    return [["period", "texts", "thin", *names], *map(list, rows)]
