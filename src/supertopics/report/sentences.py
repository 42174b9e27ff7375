"""The finding in plain sentences. Bad news comes first."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from supertopics.report.formats import (
    count,
    in_a_sentence,
    lead,
    named_score,
    number,
    percent,
    score,
    shorten,
)

Data = dict[str, Any]
_CODE = re.compile(r"[-+\d.]{1,4}|true|false|yes|no", re.IGNORECASE)


@dataclass(frozen=True)
class Sentence:
    """`caution` marks what a reader must know before trusting the rest."""

    html: Markup
    caution: bool = False


def opening(data: Data) -> list[Sentence]:
    """Topic names are read from `data`, so edited ones must already be in it."""
    if data["task"] is None:
        return [_largest_topics(data), _say("There was no target, so nothing was predicted.")]
    if not data["n_held_out"]:
        untested = "No rows were held out, so nothing here has been tested on unseen texts."
        return [_say(untested, caution=True), _largest_topics(data)]
    if data.get("held_out_alike") and data["supervised"]:
        alike = (
            "{} does not vary in the {}, so the scores cannot show whether the topics predict it."
        )
        texts = count(data["n_held_out"], "held-out text")
        return [_say(alike, _name(data["target"]), texts, caution=True), _largest_topics(data)]
    if not data["supervised"]:
        unsupervised = "The topics were found without seeing {}, and the model does not predict it."
        return [_say(unsupervised, _name(data["target"])), *_associations(data)]
    sentences = [*_performance(data), *_beyond_controls(data), *_associations(data)]
    return sorted(sentences, key=lambda sentence: not sentence.caution)


def main_score(data: Data) -> str:
    return {"class": "accuracy", "number": "r2", "multilabel": "micro_f1"}[data["task"]]


def trivial_guess(data: Data) -> str:
    guesses = {"class": "commonest label", "number": "average", "multilabel": "commonest labels"}
    return f"guessing the {guesses[data['task']]}"


def label_title(data: Data, label: int) -> str:
    """A bare 0 or 1 would say nothing, so such codes follow their column's name."""
    name: str = data["labels"][label]["name"]
    coded = data["task"] == "class" and all(
        _CODE.fullmatch(each["name"]) for each in data["labels"]
    )
    return f"{shorten(data['target'], 20)} = {name}" if coded else name


def _say(template: str, *values: object, caution: bool = False) -> Sentence:
    """Markup escapes every value that is not Markup itself."""
    return Sentence(Markup(template).format(*values), caution)


def _name(text: str) -> Markup:
    return Markup("<b><bdi>{}</bdi></b>").format(shorten(text, 80))


def _topic(topic: Data) -> Markup:
    return Markup("“<bdi>{}</bdi>”").format(shorten(topic["name"], 80))


def _listed(items: Iterable[Markup], separator: str = ", ") -> Markup:
    *first, last = items
    if not first:
        return last
    return Markup(separator).join(first) + ("; and " if ";" in separator else " and ") + last


def _largest_topics(data: Data) -> Sentence:
    largest = sorted(data["topics"], key=lambda topic: -topic["share"])[:3]
    if len(largest) == 1:
        return _say("There is only one topic, {}, and every text has it.", _topic(largest[0]))
    return _say(
        "The {} hold {}. The largest are {}.",
        count(data["n_texts"], "text"),
        count(len(data["topics"]), "topic"),
        _listed(_topic(topic) + f" ({percent(topic['share'])})" for topic in largest),
    )


def _is_ahead(difference: Data) -> bool:
    """Beyond chance, or simply ahead where there is no interval to judge by."""
    return bool((difference["estimate"] if difference["low"] is None else difference["low"]) > 0)


def _performance(data: Data) -> list[Sentence]:
    metrics, name = data["metrics"], main_score(data)
    differences, holdout = metrics["differences"], metrics["holdout"]
    trivial = score(metrics["baselines"]["trivial"][name], name)
    # After a drift, a model can beat last period's average and still explain nothing.
    predicts = _is_ahead(differences["model_over_trivial"]) and holdout[name] > 0
    sentences = [_score_sentence(data, trivial) if predicts else _failure_sentence(data, trivial)]
    if predicts and metrics["topics_alone"] and not _is_ahead(differences["topics_over_trivial"]):
        sentences.append(
            _say(
                "The topics alone predict no better than always {}, as far as these texts can "
                "tell ({} against {}), so they do not explain the model’s score.",
                trivial_guess(data),
                named_score(metrics["topics_alone"][name], name),
                trivial,
                caution=True,
            )
        )
    sentences.append(_rival(data, predicts))
    if holdout["intervals"] is None:
        few = "Too few rows or groups were held out to say how sure any of this is."
        sentences.append(_say(few, caution=True))
    return sentences


def _failure_sentence(data: Data, trivial: str) -> Sentence:
    holdout, name = data["metrics"]["holdout"], main_score(data)
    if name == "r2" and holdout[name] <= 0:
        template = "The topics do not predict {0}: they explain none of its variation in {2}"
    else:
        template = "The topics predict {0} no better than always {1}, as far as {2} can tell"
    return _say(
        template + " ({3}, against {4} for {5}).",
        _name(data["target"]),
        trivial_guess(data),
        count(holdout["n"], "held-out text"),
        named_score(holdout[name], name),
        trivial,
        "that guess" if "{1}" in template else trivial_guess(data),
        caution=True,
    )


def _rival(data: Data, predicts: bool) -> Sentence:
    metrics, name = data["metrics"], main_score(data)
    gap, tfidf = metrics["differences"]["model_over_tfidf"], metrics["baselines"]["tfidf"][name]
    ours, theirs = score(metrics["holdout"][name], name), named_score(tfidf, name)
    rival = "A plain word-count model (TF-IDF)"
    worth_having = predicts or tfidf > max(metrics["baselines"]["trivial"][name], 0)
    if worth_having and gap["estimate"] < 0 and ours != score(tfidf, name):
        if gap["high"] is not None and gap["high"] < 0:
            template = "{} predicts better than the topic model: {} against {}."
        else:
            template = (
                "{} scores higher than the topic model, {} against {}, but that may be chance."
            )
        return _say(template, rival, theirs, ours, caution=True)
    if gap["low"] is None or not predicts:
        return _say("{} gets {}.", rival, theirs)
    return _say("{} does {} ({}).", rival, "worse" if gap["low"] > 0 else "about as well", theirs)


def _score_sentence(data: Data, trivial: str) -> Sentence:
    holdout, name = data["metrics"]["holdout"], main_score(data)
    texts, target = count(holdout["n"], "held-out text"), _name(data["target"])
    if name == "r2":
        template = "On {}, the topics explain {} of the variation in {} ({})."
        return _say(
            template, texts, percent(holdout[name]), target, named_score(holdout[name], name)
        )
    if name == "accuracy":
        template = "On {0}, the model gets {1} right {2} of the time{3}; always {4} gets {5}."
    else:
        template = "On {0}, the model finds {1} with a micro-F1 of {2}{3}; always {4} gets {5}."
    alone = ", from its topics alone"
    if not data["topics_are_the_model"]:
        alone = f" ({score(data['metrics']['topics_alone'][name], name)} from its topics alone)"
    ours = score(holdout[name], name)
    return _say(template, texts, target, ours, alone, trivial_guess(data), trivial)


def _beyond_controls(data: Data) -> list[Sentence]:
    controls, name = data["metrics"]["controls"], main_score(data)
    if controls is None:
        return []
    gain = controls["gain"]
    adds = _is_ahead(gain)
    interval = ""
    if gain["low"] is not None:
        unit = " points" if name == "accuracy" else ""
        interval = f" (a change of {lead(gain['low'], name)} to {lead(gain['high'], name)}{unit})"
    return [
        _say(
            "The text adds {} what {} already {}: with it, {} goes from {} to {}{}.",
            "to" if adds else "nothing measurable to",
            _listed(map(_name, controls["columns"])),
            "predicts" if len(controls["columns"]) == 1 else "predict",
            in_a_sentence(name),
            score(controls["controls_alone"][name], name),
            score(controls["with_text"][name], name),
            interval,
            caution=not adds,
        )
    ]


def _associations(data: Data) -> list[Sentence]:
    if not data["n_tests"]:
        return [_largest_topics(data)]
    target = _name(data["target"])
    given = Markup("")
    if data["controls"]:
        given = Markup(", given {}").format(_listed(map(_name, data["controls"])))
    if not data["n_linked"]:
        return [_say("No single topic goes with {} more than chance would allow{}.", target, given)]
    clear = sorted(
        (
            (topic, effect)
            for topic in data["topics"]
            for effect in topic["effects"]
            if effect["significant"]
        ),
        key=lambda pair: (pair[1]["extrapolated"], -pair[1]["strength"]),
    )
    strongest = (
        _for_numbers(clear, target) if data["task"] == "number" else _for_labels(clear, data)
    )
    return [
        *strongest,
        _say(
            "{} of {} {} a clear link with {}{}. These are associations, not causes.",
            data["n_linked"],
            count(len(data["topics"]), "topic"),
            "has" if data["n_linked"] == 1 else "have",
            target,
            given,
        ),
    ]


def _for_numbers(clear: list[tuple[Data, Data]], target: Markup) -> list[Sentence]:
    parts: list[Markup] = []
    for direction, sign in (("higher", 1), ("lower", -1)):
        for topic, effect in [pair for pair in clear if sign * pair[1]["estimate"] > 0][:1]:
            size = number(effect["estimate"], 2, signed=True)
            template = (
                "{0} where there is more of {1} ({2})"
                if parts
                else "{0} in texts with more of {1} ({2} for each 10 points of the topic’s share)"
            )
            parts.append(Markup(template).format(direction, _topic(topic), size))
    return [_say("On average, {} is {}.", target, Markup(", and ").join(parts))]


def _for_labels(clear: list[tuple[Data, Data]], data: Data) -> list[Sentence]:
    best: dict[int, Data] = {}
    for topic, effect in clear:
        if effect["estimate"] > 0 and topic not in best.values():
            best.setdefault(effect["label"], topic)
    parts = []
    for label, topic in list(best.items())[:3]:
        parts.append(Markup("{} with {}").format(_topic(topic), _name(label_title(data, label))))
    if not parts:
        return []
    template = "The strongest link is {}." if len(parts) == 1 else "The strongest links are {}."
    return [_say(template, _listed(parts, "; " if len(parts) > 2 else ", "))]
