"""Set coded waves beside the corpus that their model was fitted on, and beside each other."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core import progress
from supertopics.core.arrays import Array, weights_of
from supertopics.core.errors import InputError, warn
from supertopics.core.internal import internal
from supertopics.core.notes import Note, caution, notice
from supertopics.core.options import spell
from supertopics.core.predictions import SENTIMENTS
from supertopics.core.state import to_json
from supertopics.core.targets import KINDS
from supertopics.core.terminal import listed
from supertopics.core.themes import Group, Themes
from supertopics.evaluation.stats.regression import FINDING_LEVEL, holm, holm_at_half, regress
from supertopics.evaluation.stats.totals import SufficientStatistics, mean_difference
from supertopics.evaluation.themes.drivers import group_columns, merge_topics
from supertopics.evaluation.themes.gaps import COLUMNS, UNEXPLAINED, Gaps, SegmentStatistics, Wave
from supertopics.jobs import files
from supertopics.jobs.record import versions, worded
from supertopics.jobs.settings import Settings
from supertopics.jobs.text_model import TextModel
from supertopics.jobs.tracking.subjects import learner_of
from supertopics.jobs.tracking.wave import CodedWave, WaveReader, code_wave
from supertopics.models.registry import entry_of
from supertopics.models.storage import MODEL_FILE
from supertopics.report import render_tracking, tracking_finding
from supertopics.report.wave import Spillover
from supertopics.tables import replacing_files, write_table, write_table_batches

TRACK_FILES = (
    *(files.METRICS, files.REPORT, files.DOCUMENTS),
    *(files.GAPS, files.NEW_TOPICS, files.TREND),
)
_TREND_COLUMNS = [
    *("wave", "texts", "theme", "side", "sentiment", "label"),
    *("share", "mean", "low", "high", "change", "p_adjusted"),
]
# What the fit had so much less of is as good as absent from it.
_FAR_RARER = 0.2
# A rise is the theme's own if the texts without such a subject show this part of it.
_OWN_PART = 0.5
_NO_CHANGE = dict.fromkeys(["share_against", "change", "low", "high", "p_adjusted", "clear"])


def check_track_folder(path: str | os.PathLike[str], sources: Sequence[Any] = ()) -> Path:
    """Refuse what `fit` would, and a fit's own folder, whose report and tables would be lost."""
    if any((Path(path).expanduser() / name).exists() for name in (MODEL_FILE, files.REPORT_DATA)):
        raise InputError(
            f"{path} holds the results of a fit, and those of the new wave would replace them. "
            "Choose another folder."
        )
    for source in sources:
        files.check_folder(path, TRACK_FILES, source)
    return files.check_folder(path, TRACK_FILES)


@dataclass(repr=False, eq=False)
class Tracking:
    """What `TextModel.track` returns.

    Attributes
    ----------
    gaps, new_topics, trend : the tables of the files of those names. To adopt a row of
        `new_topics`, give its `name` and `description` to `Analysis.with_definition`
    metrics : the content of metrics.json. Its `trusted` is False if its `cautions` has any
    """

    gaps: pd.DataFrame
    new_topics: pd.DataFrame
    trend: pd.DataFrame
    metrics: dict[str, Any]
    _batches: Iterable[pd.DataFrame] = ()
    # The inputs' paths, which `save` must not replace.
    _sources: Sequence[Path] = ()

    @cached_property
    def documents(self) -> pd.DataFrame:
        """The table of documents.csv. `save` writes it without holding it whole."""
        return pd.concat(self._batches)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the report and the tables into `folder`, all or none, and return it."""
        place = check_track_folder(folder, self._sources)
        with progress.task("Writing"), replacing_files(place) as staging:
            write_table_batches(iter(self._batches), staging / files.DOCUMENTS)
            self.write_findings(staging)
        return place

    @internal
    def write_findings(self, folder: Path) -> None:
        """Every file but documents.csv."""
        write_table(self.gaps, folder / files.GAPS)
        write_table(self.new_topics, folder / files.NEW_TOPICS)
        write_table(self.trend, folder / files.TREND)
        files.write_json(folder / files.METRICS, self.metrics)
        files.write_text(folder / files.REPORT, render_tracking(self.metrics))

    def __str__(self) -> str:
        return "\n".join(tracking_finding(self.metrics))

    def __repr__(self) -> str:
        n_rows, n_new = self.metrics["read"]["rows"], len(self.new_topics)
        return f"<Tracking: {n_rows:,} documents, {n_new} new or rising subjects>"


def track_waves(
    model: TextModel, data: Sequence[Any], settings: Settings, names: Sequence[str] = ()
) -> Tracking:
    """One pass over each of `data`: a path, a data frame or a list of texts. The last is shown."""
    quotes, waves = settings.quotes and model.record().quotes, list[CodedWave]()
    for source, name in zip(data, names or [""] * len(data), strict=True):
        coded, documents = code_wave(model, WaveReader(model, source, settings), quotes=quotes)
        waves.append(replace(coded, about=coded.about | {"source": name or coded.about["source"]}))
    warn_if_untrusted(waves[-1])
    paths = [
        Path(own).expanduser().absolute() for own in data if isinstance(own, str | os.PathLike)
    ]
    return replace(compared(model, waves), _batches=documents, _sources=paths)


def warn_if_untrusted(wave: CodedWave) -> None:
    if cautions := wave.about["cautions"]:
        wording = "Don't rely on this model's predictions for this wave. {why}"
        warn(caution("untrusted", wording, why=cautions[0]))


def compared(model: TextModel, waves: Sequence[CodedWave], notes: Sequence[Note] = ()) -> Tracking:
    """The last wave against the fitted corpus, and the trend through them all."""
    record, themes, last = model.record(), model.themes(), waves[-1]
    subjects = [proposals(wave, themes) for wave in waves]
    against, *names = _names(record.source, [wave.about["source"] for wave in waves])
    if (fitted := _as_named(record.wave, themes)) is None:
        gaps = Gaps(pd.DataFrame(columns=COLUMNS), pd.DataFrame(), [])
        changes = pd.DataFrame(groups := themes.groups(), columns=Group._fields)
        changes = changes.assign(share=last.totals(groups).mean, **_NO_CHANGE)
        changes, trend = changes.sort_values("share", ascending=False), []
    else:
        totals = [fitted, *(_summed(wave, fitted, themes) for wave in waves)]
        measured, said = _with_own_effects(fitted, totals[-1], last)
        gaps, changes = _changes(last, subjects[-1], totals[-1], measured, names[-1], against)
        notes = [*notes, *said]
        changes = changes.iloc[np.lexsort([-changes["change"].abs(), ~changes["clear"]])]
        trend = [_levels(against, fitted, themes)]
        for step in zip(waves, subjects, totals[1:], totals, names, strict=False):
            _, _, now, before, name = step
            trend.append(_levels(name, now, themes, (before, *_changes(*step, ""))))
    table = pd.concat(trend, ignore_index=True) if trend else pd.DataFrame()
    kind, totals_now = KINDS[last.about["task"]], last.totals(themes.groups()[:1])
    bases = {"fitted_texts": fitted and fitted.totals.mentions.n, "effective": totals_now.effective}
    is_scale = record.bounds is not None and np.isfinite(record.bounds.high - record.bounds.low)
    metrics = last.about | {
        "source": names[-1],
        "against": against,
        "model": entry_of(model.estimator).name,
        "unit": kind.unit or ("points" if is_scale else ""),
        "measure": kind.measure,
        "better": record.better,
        "can_adopt": learner_of(model) is not None,
        "read": last.about["read"] | bases,
        "notes": worded([*last.about["notes"], *notes, *gaps.notes, *_limits(model)]),
        "new_topics": subjects[-1],
        "themes": changes.to_dict("records"),
        "gaps": gaps.table.to_dict("records"),
        "comparisons": gaps.comparisons.to_dict("records"),
        "trend": table.to_dict("records"),
        "versions": versions(model.estimator),
    }
    tables = gaps.table, _new_topics(subjects[-1]), table.reindex(columns=_TREND_COLUMNS)
    return Tracking(*tables, to_json(metrics))


def proposals(wave: CodedWave, themes: Themes) -> list[dict[str, Any]]:
    """The wave's subjects. One that widens a theme has its name, and no other has any theme's."""
    taken, named = {entry.name.casefold() for entry in themes.tree()}, []
    for subject in wave.about["new_topics"]:
        name, lines = subject["name"], [subject["description"]]
        if subject["widens"] is None:
            name += " (new)" * (name.casefold() in taken)
        else:
            # A merged theme gets one description, which must keep the others' words.
            name, own = (topic := themes.topics[subject["widens"]]).subject, topic.description
            lines += [t.description for t in themes if t.subject == name and t.description != own]
        named.append(subject | {"name": name, "description": "; ".join(dict.fromkeys(lines))})
    return named


def _names(fitted: str, waves: list[str]) -> list[str]:
    """Of the fitted corpus and the waves. Those that would share one are numbered."""
    numbered = [
        f"{name} ({n})" if waves.count(name) > 1 else name for n, name in enumerate(waves, 1)
    ]
    is_named = fitted not in ("", "a DataFrame", "a list", "the counts", *waves)
    return [fitted if is_named else "the fitted corpus", *numbered]


def _as_named(wave: Wave | None, themes: Themes) -> Wave | None:
    """`topic_names` may have been changed since its totals were counted."""
    if wave is None:
        return None
    groups = [group._replace(theme=themes.topics[group.topics[0]].subject) for group in wave.groups]
    fits = wave.wholes is not None and len(wave.wholes.mean) == len(themes.branches())
    return replace(wave, groups=groups, wholes=wave.wholes if fits else None)


def _summed(coded: CodedWave, fitted: Wave, themes: Themes) -> Wave:
    totals = SegmentStatistics(coded.totals(fitted.groups), coded.outcomes)
    return replace(fitted, totals=totals, wholes=fitted.wholes and coded.totals(themes.branches()))


def _with_own_effects(fitted: Wave, now: Wave, coded: CodedWave) -> tuple[Wave, list[Note]]:
    """A theme that the fitted texts hardly had, such as an adopted one, is measured in the wave."""
    shares, effects = now.totals.mentions.mean, fitted.effects
    is_rare = fitted.totals.mentions.mean < _FAR_RARER * shares
    sample = coded.sample(now.groups, of_labels=fitted.labels != [""]) if is_rare.any() else None
    if sample is None or not fitted.totals.outcomes.n:
        return fitted, []
    own, pairs = regress(sample, shares), (effects.theme, effects.outcome)
    taken = is_rare[effects.theme] & ~np.isnan(own.margin[pairs])
    estimate = np.where(taken, own.estimate[pairs], effects.estimate)
    margin = np.where(taken, own.margin[pairs], effects.margin)
    wording = "These were rare in the fit, so their effects are measured in this wave: {themes}."
    themes = listed(dict.fromkeys(now.groups[theme].theme for theme in effects.theme[taken]))
    notes = [notice("own_effects", wording, themes=themes)] if taken.any() else []
    return replace(fitted, effects=replace(effects, estimate=estimate, margin=margin)), notes


def _changes(
    coded: CodedWave,
    subjects: list[dict[str, Any]],
    now: Wave,
    before: Wave,
    name: str,
    against: str,
) -> tuple[Gaps, pd.DataFrame]:
    """The second has a row for each of the waves' groups, with the `doubt` about an unclear one."""
    gaps = before.compare(now.totals, by="wave", segment=name, against=against)
    change = mean_difference(now.totals.mentions, before.totals.mentions, binary=True)
    tested = gaps.table.groupby("topics")["p_adjusted"].first()
    p_values = tested.reindex(group_columns(now.groups)["topics"]).to_numpy(dtype=float)
    rose = (p_values < FINDING_LEVEL) & (change.estimate > 0)
    spilt = _spillover(before, rose, coded, subjects)
    is_swollen = np.array([each is not None for each in spilt])
    is_clear = (p_values < FINDING_LEVEL) & ~is_swollen
    doubts = {
        "": is_clear,
        "subject": is_swollen,
        "untested": np.isnan(p_values),
        # It would be clear by itself, but the other themes fell as far.
        "general": (change.estimate < 0) & (holm_at_half(change.p_value) < FINDING_LEVEL),
    }
    table = pd.DataFrame(now.groups, columns=Group._fields).assign(
        share=now.totals.mentions.mean,
        share_against=before.totals.mentions.mean,
        change=change.estimate,
        low=change.estimate - change.margin,
        high=change.estimate + change.margin,
        p_adjusted=np.where(is_swollen, np.nan, p_values),
        clear=is_clear,
        doubt=np.select(list(doubts.values()), list(doubts), "chance"),
        spillover=pd.Series(spilt, dtype=object),
    )
    swollen = [group for group, each in zip(now.groups, spilt, strict=True) if each]
    return _without_claims(gaps, swollen), table


def _spillover(
    earlier: Wave, rose: Array, coded: CodedWave, subjects: Sequence[dict[str, Any]]
) -> list[Spillover | None]:
    """For each of `earlier.groups`, of which some clearly `rose`.

    A model may give a text on a new subject to the nearest of its themes, which then seems to rise.
    """
    found: list[Spillover | None] = [None] * len(rose)
    weights, holders = weights_of(coded.weights, coded.searched), coded.holders
    mentions = merge_topics(earlier.groups, coded.mentions[coded.searched])
    apart = None if coded.apart is None else merge_topics(earlier.groups, coded.apart)

    def share(values: Array, rows: Array | slice = slice(None)) -> float:
        totals = SufficientStatistics.of(values[rows, None], weights=weights_of(weights, rows))
        return float(totals.mean[0])

    for place in np.flatnonzero(rose) if subjects else ():
        before, mentioned = earlier.totals.mentions.mean[place], mentions[:, place]
        foreign = [
            subject["widens"] is None
            and (subject["is_new"] or subject["share_before"] < _FAR_RARER * before)
            for subject in subjects
        ]
        elsewhere = share(mentioned, holders[:, foreign].sum(axis=1) == 0)
        least = before + _OWN_PART * (share(mentioned) - before)
        # Two subjects may be raised in the same texts, and yet in passages of their own.
        is_own = elsewhere >= least or (apart is not None and share(apart[:, place]) >= least)
        if any(foreign) and not is_own:
            name = subjects[int(np.argmax(holders[mentioned].sum(axis=0) * foreign))]["name"]
            found[place] = Spillover(name, elsewhere)
    return found


def _without_claims(gaps: Gaps, groups: Sequence[Group]) -> Gaps:
    """With no p-value for these themes, which then lead nothing."""
    if not groups:
        return gaps
    table = gaps.table.copy()
    table.loc[table["topics"].isin(group_columns(groups)["topics"]), "p_adjusted"] = np.nan
    labels = table["label"].factorize(use_na_sentinel=False)[0]
    unclear = ~(table["p_adjusted"] < FINDING_LEVEL)
    order = np.lexsort([unclear, table["theme"] == UNEXPLAINED, labels])
    return replace(gaps, table=table.iloc[order].reset_index(drop=True))


def _levels(
    name: str, wave: Wave, themes: Themes, step: tuple[Wave, Gaps, pd.DataFrame] | None = None
) -> pd.DataFrame:
    """A wave's rows of trend.csv. `step` has the wave before it, and the changes since."""

    def rows(totals: SufficientStatistics, column: str, *, binary: bool = True) -> dict[str, Any]:
        low, high = totals.interval(binary=binary)
        return {"wave": name, "texts": totals.n, column: totals.mean, "low": low, "high": high}

    outcomes = pd.DataFrame({"theme": "", "side": "", "sentiment": "", "label": wave.labels})
    outcomes = outcomes.assign(**rows(wave.totals.outcomes, "mean", binary=wave.labels != [""]))
    parts = pd.DataFrame(wave.groups).assign(**rows(wave.totals.mentions, "share"))
    wholes = pd.DataFrame(themes.branches())
    if step is not None:
        before, gaps, changes = step
        outcomes[["change", "p_adjusted"]] = gaps.comparisons[["gap", "p_adjusted"]]
        parts[["change", "p_adjusted"]] = changes[["change", "p_adjusted"]]
        if wave.wholes is not None and before.wholes is not None:
            change = mean_difference(wave.wholes, before.wholes, binary=True)
            swollen = wholes["theme"].isin(changes["theme"][changes["doubt"] == "subject"])
            p_values = np.where(swollen, np.nan, holm(change.p_value))
            wholes = wholes.assign(change=change.estimate, p_adjusted=p_values)
    tables = [outcomes] * bool(wave.totals.outcomes.n)
    if wave.wholes is not None:
        # A theme of one part is there already, and a parent says less than its children.
        split = parts["theme"][(parts["side"] + parts["sentiment"]) != ""]
        tables.append(wholes.assign(**rows(wave.wholes, "share"))[wholes["theme"].isin(split)])
    return pd.concat([*tables, parts]).reindex(columns=[*_TREND_COLUMNS, "topics"])


def _new_topics(subjects: list[dict[str, Any]]) -> pd.DataFrame:
    rows = [each | each["sentiments"] | {"words": " ".join(each["words"])} for each in subjects]
    columns = ["name", "words", "share", "example", "description", *SENTIMENTS[1:]]
    return pd.DataFrame(rows, columns=columns)


def _limits(model: TextModel) -> list[Note]:
    if model.record().wave is not None and model.record().reference is not None:
        return []
    wording = (
        "This model keeps no totals of the corpus that it was fitted on, as those of earlier "
        "releases don't. The wave is coded, and searched for words that the model lacks, and "
        "with {option} its predictions are tested. To see what rose and fell, what moved the "
        "outcome, and subjects made of known words, fit the model again."
    )
    return [notice("no_totals", wording, option=spell("target"))]
