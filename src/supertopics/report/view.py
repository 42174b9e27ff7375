"""From report data to what the templates loop over: orders, colours, scales and places."""

from functools import cached_property
from typing import Any

import numpy as np

from supertopics.report import formats
from supertopics.report.charts import SHARE_AXIS, Axis, spread_out, text_width
from supertopics.report.sentences import Data, label_title, main_score, trivial_guess

# Beyond this many labels, the page shows the largest.
MAX_LABELS = 100
_N_COLOURS = 10
_MAX_TRENDS = 60
_MAX_ON_MAP = 300
# The narrowest canvases, in pixels, that charts.css gives each of the map's two arrangements.
_WIDE_MAP, _NARROW_MAP = 860, 340


class View:
    """Topics and labels gain `number` and `colour`, which is the name of a CSS class."""

    def __init__(self, data: Data) -> None:
        self.data = data
        by_size = sorted(range(len(data["labels"])), key=lambda row: -data["labels"][row]["n"])
        rank = {row: place for place, row in enumerate(by_size)}
        self.labels = [
            label
            | {
                "name": label_title(data, row),
                "number": row,
                "colour": f"c{rank[row] % _N_COLOURS}",
            }
            for row, label in enumerate(data["labels"])
        ]
        self.largest_labels = [self.labels[row] for row in by_size[:MAX_LABELS]]
        self.matrix_labels = [self.labels[row] for row in sorted(by_size[:MAX_LABELS])]
        # Stars, years and the like have an order of their own.
        if all(label["name"][:1].isdigit() for label in data["labels"]):
            self.largest_labels = self.matrix_labels
        self.topics = [self._topic(number, topic) for number, topic in enumerate(data["topics"])]

    def _topic(self, number: int, topic: Data) -> Data:
        effect = topic["effects"][0] if topic["effects"] else None
        if self.labels:
            owner = topic["label"]
            colour = "neutral" if owner is None else self.labels[owner]["colour"]
            kinds = [str(label["number"]) for label in self.labels if number in label["topics"]]
            kinds += ["shared"] if owner is None else []
            effect = self.effect(topic, owner) or effect
        elif effect and effect["significant"]:
            colour = "higher" if effect["estimate"] > 0 else "lower"
            kinds = [colour]
        else:
            colour, kinds = "neutral" if self.data["task"] else "c0", ["unclear"]
        return topic | {"number": number, "colour": colour, "kinds": kinds, "effect": effect}

    @staticmethod
    def effect(topic: Data, label: int | None) -> Data | None:
        return next((effect for effect in topic["effects"] if effect["label"] == label), None)

    @cached_property
    def has_extrapolations(self) -> bool:
        return any(effect["extrapolated"] for topic in self.topics for effect in topic["effects"])

    @cached_property
    def largest_topics(self) -> list[Data]:
        return sorted(self.topics, key=lambda topic: -topic["share"])

    @cached_property
    def scores(self) -> Data | None:
        metrics = self.data["metrics"]
        if metrics["holdout"] is None:
            return None
        name = main_score(self.data)
        rows = [("This model", metrics["holdout"], "c0")]
        if not self.data["topics_are_the_model"]:
            rows.append(("Its topics alone", metrics["topics_alone"], "pale"))
        rows.append(("Word counts (TF-IDF)", metrics["baselines"]["tfidf"], "neutral"))
        rows.append(
            (trivial_guess(self.data).capitalize(), metrics["baselines"]["trivial"], "neutral")
        )
        if controls := metrics["controls"]:
            rows.append(("Controls alone", controls["controls_alone"], "neutral"))
            rows.append(("Controls and text", controls["with_text"], "pale"))
        lowest = min(
            (scores["intervals"] or {name: [scores[name]]})[name][0] for _, scores, _ in rows
        )
        return {
            "main": name,
            "second": "rmse" if name == "r2" else "macro_f1",
            "rows": rows,
            "axis": Axis(min(max(lowest, -1), 0), 1, []),
        }

    @cached_property
    def ranking(self) -> Data | None:
        """For a number: topics by effect or, with nothing held out, by their coefficient."""
        rows = [(topic, topic["effect"]) for topic in self.topics if topic["effect"]]
        tested = bool(rows)
        if not tested:
            blank = {"low": None, "high": None, "significant": False, "extrapolated": False}
            rows = [
                (topic, {"estimate": topic["coefficient"], **blank})
                for topic in self.topics
                if topic["coefficient"] is not None
            ]
        if self.data["task"] != "number" or not rows:
            return None
        ends = [
            e[end] for _, e in rows for end in ("estimate", "low", "high") if e[end] is not None
        ]
        if tested:
            # A barely used topic has a huge interval, which must not squeeze all the others.
            reach = 3 * float(np.quantile(np.abs(ends), 0.75))
            firm = [e for _, e in rows if e["significant"] and not e["extrapolated"]]
            clear = [effect[end] for effect in firm for end in ("low", "high")]
            ends = [0.0, *clear, *(end for end in ends if abs(end) <= reach)]
        axis = Axis.covering(ends, n_ticks=7)
        return {
            "rows": sorted(rows, key=lambda row: -row[1]["estimate"]),
            "tested": tested,
            "axis": axis,
            "decimals": formats.decimals_for((axis.high - axis.low) / 8),
        }

    @cached_property
    def heat_map(self) -> Data:
        columns = [self.topics[number] for number in self.data["topic_order"]]
        cells: dict[int, list[tuple[int, Data, float]]] = {}
        for place, topic in enumerate(columns):
            for label, weight in topic["weights"]:
                cells.setdefault(label, []).append((place, topic, weight))
        return {"columns": columns, "cells": cells}

    @cached_property
    def confusion(self) -> Data:
        """The labels that occur or are predicted among the held-out rows, and their cells."""
        errors = self.data["errors"]
        labels = [
            label
            for label in self.matrix_labels
            if errors["support"][label["number"]] or errors["predicted"][label["number"]]
        ]
        place = {label["number"]: column for column, label in enumerate(labels)}
        cells: dict[int, list[tuple[int, int]]] = {}
        for actual, predicted, n in errors["confusion"]:
            if predicted in place:
                cells.setdefault(actual, []).append((place[predicted], n))
        mixed_up = sorted((c for c in errors["confusion"] if c[0] != c[1]), key=lambda c: -c[2])
        return {"labels": labels, "cells": cells, "mixed_up": mixed_up[:5]}

    @cached_property
    def error_axis(self) -> Axis:
        if self.data["task"] != "number":
            return SHARE_AXIS
        return Axis.covering(
            (v for point in self.data["errors"]["points"] for v in point), n_ticks=7
        )

    @cached_property
    def share_axis(self) -> Axis:
        """In percent, for the labels' shares of the corpus."""
        highs = [100 * share["high"] for share in self.data["metrics"]["label_shares"]]
        axis = Axis.covering([0, *highs], n_ticks=5)
        return Axis(axis.low, axis.high, [(tick, f"{name}%") for tick, name in axis.ticks])

    @cached_property
    def map(self) -> Data | None:
        """Marks with a place on a wide canvas and on a narrow one, and as much name as fits."""
        if len(self.topics) < 3:
            return None
        labels = [label for label in self.largest_labels if label["position"] and label["topics"]]
        texts = formats.shorten_apart([label["name"] for label in labels], 26)
        labels = [label | {"text": text} for label, text in zip(labels, texts, strict=True)]
        n_marks = len(self.topics) + len(labels)
        topics = [
            topic
            | {
                "text": formats.shorten(topic["name"], 32) if n_marks <= 80 else "",
                "short": formats.shorten(topic["name"].split(",")[0], 14) if n_marks <= 55 else "",
            }
            for topic in self.largest_topics[:_MAX_ON_MAP]
        ]
        layout: dict[str, Any] = {"labels": labels, "topics": topics}
        for kind, width, text in (("wide", _WIDE_MAP, "text"), ("narrow", _NARROW_MAP, "short")):
            boxes = [(text_width(label["text"], 13) + 16, 22.0) for label in labels]
            boxes += [(text_width(topic[text], 11.5) + 30, 22.0) for topic in topics]
            area = sum(across * up for across, up in boxes)
            layout[f"{kind}_height"] = height = max(300, round(120 + 2.2 * area / width))
            places = spread_out([m["position"] for m in labels + topics], boxes, (width, height))
            for mark, place in zip(labels + topics, places, strict=True):
                mark[kind] = place
        return layout

    @cached_property
    def trends(self) -> list[Data]:
        """The largest topics, from those that peak first to those that peak last."""
        shares = self.data["timeline"]["shares"]
        trends = [
            topic
            | {"trend": shares[topic["number"]], "peak": int(np.argmax(shares[topic["number"]]))}
            for topic in self.largest_topics[:_MAX_TRENDS]
        ]
        return sorted(trends, key=lambda topic: topic["peak"])
