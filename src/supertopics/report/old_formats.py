"""Reading report_data.json, in today's format or an earlier one.

Format 2 had notes as bare sentences. Format 1 had no themes or drivers, but the effects of the
topics' shares. Those can't be made into drivers, so they keep a drawing of their own, here.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from markupsafe import Markup

from supertopics.core.errors import InputError
from supertopics.core.notes import Severity
from supertopics.core.records import MismatchError, from_json, to_json
from supertopics.evaluation.themes.segments import LEAST_PERIOD
from supertopics.report.charts import Axis
from supertopics.report.data import FORMAT_VERSION, Remark, ReportData
from supertopics.report.formats import Units, count
from supertopics.report.sentences import (
    Opening,
    Sentence,
    bold,
    links_found,
    listed,
    nothing_clear,
    say,
    theme,
)
from supertopics.report.subjects import ShownLabel, ShownTopic
from supertopics.report.view import Effect, EffectWording, TopicChart, View

Json = dict[str, Any]

# What format 1 left to the page to know. These tables are history, and never grow.
_SVM = "a linear support vector machine on sublinear TF-IDF of the same words"
_OUTCOMES = {
    "class": (["accuracy", "macro_f1"], "guessing the commonest label", _SVM),
    "multilabel": (["micro_f1", "macro_f1"], "guessing the commonest labels", _SVM),
    "number": (
        ["r2", "rmse"],
        "guessing the average",
        "ridge regression on sublinear TF-IDF of the same words",
    ),
}
_MODELS = {
    "lantm": (
        "LANTM",
        "a neural topic model whose prior ties topics to labels (Chen et al. 2025)",
        "Chen, R., Chen, H., Lu, Y., Rao, Y. and Zhu, C. (2025). Supervised neural topic modeling "
        "with label alignment. Transactions of the Association for Computational Linguistics.",
    ),
    "slda": (
        "sLDA",
        "supervised latent Dirichlet allocation (McAuliffe and Blei 2007), by Gibbs sampling",
        "McAuliffe, J. and Blei, D. (2007). Supervised topic models. Advances in Neural "
        "Information Processing Systems 20.",
    ),
    "scholar": (
        "SCHOLAR",
        "a neural topic model with a classifier on its topic shares (Card et al. 2018)",
        "Card, D., Tan, C. and Smith, N. A. (2018). Neural models for documents with metadata. "
        "Proceedings of ACL, 2031–2040.",
    ),
    "etm": (
        "ETM",
        "the embedded topic model (Dieng et al. 2020), which is unsupervised",
        "Dieng, A. B., Ruiz, F. J. R. and Blei, D. M. (2020). Topic modeling in embedding spaces. "
        "Transactions of the Association for Computational Linguistics 8, 439–453.",
    ),
    "ecrtm": (
        "ECRTM",
        "an unsupervised neural topic model (Wu et al. 2023)",
        "Wu, X., Dong, X., Nguyen, T. T. and Luu, A. T. (2023). Effective neural topic modeling "
        "with embedding clustering regularization. Proceedings of ICML.",
    ),
    "prodlda": (
        "ProdLDA",
        "an unsupervised neural topic model (Srivastava and Sutton 2017)",
        "Srivastava, A. and Sutton, C. (2017). Autoencoding variational inference for topic "
        "models. ICLR.",
    ),
}
_EXTRAPOLATED = (
    "† No two held-out texts differ by 10 points in this topic, so the size of its effect is an "
    "extrapolation."
)


def read_report(stored: object) -> ReportData:
    """From what the file holds. Whatever is missing, or of the wrong type, is the file's fault."""
    try:
        data = from_json(Json, stored)
        if (version := _entry(data, "version", int)) > FORMAT_VERSION:
            raise InputError(
                f"report_data.json has format {version}, from a newer supertopics; this one reads "
                f"format {FORMAT_VERSION}. Upgrade supertopics to draw it."
            )
        for upgrade in (_from_format_1, _from_format_2)[max(version, 1) - 1 :]:
            data = upgrade(data)
        read = from_json(_WithShareEffects if "share_effects" in data else ReportData, data)
        if dangling := next(read.contradictions(), None):
            raise MismatchError(dangling)
    except MismatchError as error:
        raise InputError(
            f"report_data.json is damaged ({error}). Run supertopics fit again to make a new one."
        ) from error
    return read


def _entry(data: Json, path: str, kind: Any) -> Any:
    """What lies at a path such as "about/notes", which must be of this `kind`."""
    value: Any = data
    for key in path.split("/"):
        value = from_json(Json, value, path).get(key)
    return from_json(kind, value, f"/{path}")


def _from_format_1(data: Json) -> Json:
    model, task = _entry(data, "about/model", str), _entry(data, "task", str | None)
    title, method, source = _MODELS.get(model, (model, "a topic model", ""))
    outcome = None
    if task in _OUTCOMES:
        outcome = dict(zip(("scores", "guess", "baseline"), _OUTCOMES[task], strict=True))
        outcome["one_label"] = task == "class"
    timeline = None
    if data.get("timeline"):
        sizes, shares = _entry(data, "timeline/sizes", list[int]), "timeline/shares"
        timeline = data["timeline"] | {
            "thin": [size < LEAST_PERIOD for size in sizes],
            "of_mentions": False,
            "lines": [
                {"topics": [topic], "shares": line}
                for topic, line in enumerate(_entry(data, shares, list[Any]))
            ],
        }
    described = {"model_title": title, "model_method": method, "model_source": source}
    return data | {
        "about": data["about"] | described,
        "outcome": outcome,
        "cautions": [],
        "share_effects": {"n_tests": data.get("n_tests"), "notes": data.get("effect_notes")},
        "drivers": None,
        "gaps": {"columns": [], "notes": []},
        "timeline": timeline,
    }


def _from_format_2(data: Json) -> Json:
    def remarks(path: str, severity: Severity) -> Any:
        return to_json([Remark.of(text, severity) for text in _entry(data, path, list[str])])

    notes = remarks("about/notes", Severity.DETAIL) + remarks("metrics/notes", Severity.DETAIL)
    topics = _entry(data, "topics", list[Json])
    gap_notes = remarks("gaps/notes", Severity.NOTICE)
    new = {key: value for key, value in data.items() if key != "share_effects"} | {
        "findings": data["metrics"],
        "notes": notes,
        # Only a language model wrote descriptions then.
        "topics": [topic | {"described_by_model": True} for topic in topics],
        "cautions": remarks("cautions", Severity.CAUTION),
        "share_notes": remarks("share_notes", Severity.NOTICE),
        "gaps": data["gaps"] | {"notes": gap_notes},
        "label_errors" if data.get("labels") else "number_errors": data.get("errors"),
    }
    if drivers := _entry(data, "drivers", Json | None):
        new["drivers"] = drivers | {
            "notes": remarks("drivers/notes", Severity.NOTICE),
            "cautions": remarks("drivers/cautions", Severity.CAUTION),
        }
    else:
        new["share_effects"] = _entry(data, "share_effects", Json) | {
            "by_topic": [topic.get("effects") for topic in topics]
        }
    return new


@dataclass(frozen=True)
class _ShareEffect:
    """Of 10 points more of a topic, on the label at this position or else on the number."""

    label: int | None
    estimate: float
    low: float | None
    high: float | None
    significant: bool
    extrapolated: bool

    def shown(self) -> Effect:
        return Effect(self.estimate, self.low, self.high, self.significant, self.extrapolated)


@dataclass(frozen=True)
class _ShareEffects:
    n_tests: int
    notes: list[str]
    by_topic: list[list[_ShareEffect]]


@dataclass(frozen=True, kw_only=True)
class _WithShareEffects(ReportData):
    share_effects: _ShareEffects

    def contradictions(self) -> Iterator[str]:
        yield from super().contradictions()
        by_topic, known = self.share_effects.by_topic, [*range(len(self.labels))] or [None]
        labels_fit = all(effect.label in known for effects in by_topic for effect in effects)
        if len(by_topic) != len(self.topics) or not labels_fit:
            yield "its effects are not those of its topics and labels"


def drawn(data: ReportData) -> tuple[View, Opening]:
    """What the templates read."""
    if isinstance(data, _WithShareEffects):
        old = _ShareEffectsView(data)
        return old, old.opening()
    view = View(data)
    return view, Opening.of(view)


class _ShareEffectsView(View):
    """Shows the effects of shares wherever today's page shows those of mentions."""

    def __init__(self, data: _WithShareEffects) -> None:
        self._tests, self._by_topic = data.share_effects, data.share_effects.by_topic
        super().__init__(data)
        self._effects = [(topic, e) for topic in self.topics for e in self._by_topic[topic.number]]

    def effect_on(self, topic: ShownTopic, label: ShownLabel) -> Effect | None:
        effects = self._by_topic[topic.number]
        return next((effect.shown() for effect in effects if effect.label == label.number), None)

    def own_effect(self, topic: ShownTopic) -> Effect | None:
        effects = sorted(self._by_topic[topic.number], key=lambda each: each.label != topic.label)
        return effects[0].shown() if effects else None

    def labels_without_tests(self) -> set[int | None]:
        tested = {effect.label for _, effect in self._effects if effect.low is not None}
        return {effect.label for _, effect in self._effects} - tested if tested else set()

    @cached_property
    def topic_chart(self) -> TopicChart | None:
        if self.labels or not self._effects:
            return self.coefficient_chart()
        ranked = sorted(self._effects, key=lambda pair: -pair[1].estimate)
        rows = [(topic, effect.shown()) for topic, effect in ranked]
        ends = [end for _, e in rows for end in (e.estimate, e.low, e.high) if end is not None]
        # A barely used topic has a huge interval, which must not squeeze all the others.
        reach = 3 * float(np.quantile(np.abs(ends), 0.75))
        firm = [end for _, e in rows if e.clear and not e.footnoted for end in (e.low, e.high)]
        axis = Axis.covering([0.0, *firm, *(end for end in ends if abs(end) <= reach)], n_ticks=5)
        intro = Markup(
            "How much higher or lower {} is in held-out texts with 10 points more of a topic, and "
            "less of the rest{}."
        ).format(bold(self.data.target), self._given)
        intro += self._if_tested(
            " Lines are 95% intervals. A filled dot stays clear after allowing for all {}; a "
            "hollow one could be chance."
        )
        return TopicChart(rows, axis, intro, tested=True)

    @cached_property
    def effect_wording(self) -> EffectWording:
        meaning = Markup(
            "<b>Effect</b> is how many points likelier the label is in held-out texts with 10 "
            "points more of the topic{}."
        ).format(self._given) + self._if_tested(
            " It comes with a 95% interval, and is bold if it stays clear after allowing for "
            "all {}."
        )
        method = Markup(
            "Effects are estimated on the held-out rows, from shares that the topics alone give: "
            "one linear regression per topic{}, against all other topics pooled{}. Each interval "
            "is {}{}. An effect is called clear if its p-value is below 0.05 after Holm’s (1979) "
            "adjustment for {}. Effects are associations: they do not show that writing about a "
            "topic changes the outcome."
        ).format(
            " and label" if self.labels else "",
            self._given,
            "the robust one, widened towards the ordinary one on the side where the label would "
            "vary more"
            if self.labels
            else "the wider of the ordinary and the robust one",
            ", both allowing for groups" if self.data.grouped else "",
            count(self._tests.n_tests, "test"),
        )
        return EffectWording(
            Units(
                self.topic_chart.decimals if self.topic_chart else 1, of_shares=bool(self.labels)
            ),
            meaning if self._effects else "",
            method if self._tests.n_tests else "",
            self._tests.notes,
            _EXTRAPOLATED if any(effect.extrapolated for _, effect in self._effects) else "",
        )

    @property
    def _given(self) -> Markup:
        controls = Markup(", ").join(Markup("<bdi>{}</bdi>").format(c) for c in self.data.controls)
        return ", given " + controls if controls else controls

    def _if_tested(self, template: str) -> str:
        n_tests = self._tests.n_tests
        return template.format(count(n_tests, "comparison")) if n_tests else ""

    def opening(self) -> Opening:
        """With the clear ends of the chart, or the labels' clearest topics, for an answer."""
        opening, data = Opening.of(self), self.data
        if not self._tests.n_tests:
            return opening
        clear = [(topic, effect) for topic, effect in self._effects if effect.significant]
        # An extrapolated effect is named only for want of another.
        clear.sort(key=lambda pair: (pair[1].extrapolated, -abs(pair[1].estimate)))
        named = [(theme(self.theme_of[topic.number].named), effect) for topic, effect in clear]
        answer = self._strongest_links(named) if self.labels else self._ends(named)
        n_linked, texts = len({t.number for t, _ in clear}), count(data.n_held_out, "held-out text")
        links = links_found(data, n_linked, count(len(self.topics), "topic"), texts)
        limits = list(opening.limits)
        # The sentence on a sample stays last.
        limits.insert(len(limits) - bool(data.about.sampled_from), links)
        return replace(opening, answer=answer or nothing_clear(self), limits=limits)

    def _ends(self, named: list[tuple[Markup, _ShareEffect]]) -> Sentence | None:
        parts = []
        for way, sign in (("higher", 1), ("lower", -1)):
            for name, effect in [pair for pair in named if sign * pair[1].estimate > 0][:1]:
                size = self.effect_wording.units.signed(effect.estimate)
                parts.append(Markup("{} in texts with more of {} ({})").format(way, name, size))
        template = "On average, {} is {}, for each 10 points of the topic’s share."
        target = bold(self.data.target)
        return say(template, target, Markup(", and ").join(parts)) if parts else None

    def _strongest_links(self, named: list[tuple[Markup, _ShareEffect]]) -> Sentence | None:
        best: dict[int, Markup] = {}
        for name, effect in named:
            if effect.label is not None and effect.estimate > 0 and name not in best.values():
                best.setdefault(effect.label, name)
        parts = [name + " with " + bold(self.labels[row].title) for row, name in best.items()]
        template = "The strongest link is {}." if len(parts) == 1 else "The strongest links are {}."
        return say(template, listed(parts[:3])) if parts else None
