"""Which estimator a job fits, by the registry, the texts, the target and the options."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor

from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, warn
from supertopics.core.notes import Note, caution, detail, notice
from supertopics.core.options import ReadOptions, spell
from supertopics.core.targets import Target
from supertopics.core.terminal import listed, shown
from supertopics.core.themes import tidy_name
from supertopics.jobs.settings import OPTIONS, Settings
from supertopics.models.base import TopicModel
from supertopics.models.registry import MODELS, ModelEntry, entry_of, estimator_names
from supertopics.tables import Table, read_table
from supertopics.tables.cells import folded
from supertopics.tables.table import Column

# In characters: about five sentences.
_SHORT_TEXT = 500


def choose_estimator(settings: Settings, corpus: Corpus) -> tuple[TopicModel, list[Note]]:
    """An unfitted estimator with the options applied, and notes on the choice."""
    target, notes = corpus.target, list[Note]()
    if isinstance(settings.model, TopicModel):
        estimator: TopicModel = clone(settings.model)
        if type(estimator).__name__ not in estimator_names():
            warn(
                caution(
                    "own_class",
                    "{name} is a class of your own, so it can't be saved.",
                    name=type(estimator).__name__,
                )
            )
    elif settings.model == "auto":
        entry, notes = _automatic(settings, target)
        estimator = _estimator_of(entry, target)
    else:
        estimator = _estimator_of(MODELS[settings.model], target)
    _check_target(estimator, target)
    return estimator, notes + _apply_options(estimator, settings, corpus)


def default_models(settings: Settings, target: Target | None) -> list[ModelEntry]:
    """Those that suit the target and the options, and that `auto` or the options ask for."""
    family, asked = target and target.family, _exclusive_options(settings)
    suited = [entry for entry in _having(asked) if family in entry.estimators]
    return [entry for entry in suited if entry.automatic] or suited


def intended_model(settings: Settings) -> ModelEntry:
    """The model as far as the options tell, before the target is known."""
    if isinstance(settings.model, TopicModel):
        return entry_of(settings.model)
    suited = [*_having(_exclusive_options(settings)), *MODELS.values()]
    return MODELS.get(settings.model, suited[0])


def short_text_advice(settings: Settings, estimator: TopicModel, corpus: Corpus) -> list[str]:
    """Under `auto`, a line on each model that would suit short texts better."""
    if settings.model != "auto" or corpus.texts is None or corpus.stored:
        return []
    if np.median([len(text) for text in corpus.texts if text]) > _SHORT_TEXT:
        return []
    return [
        f"These texts are short. {spell('model', entry.name)} {entry.advice_on_short_texts}"
        for entry in MODELS.values()
        if entry.advice_on_short_texts and entry is not entry_of(estimator)
    ]


def _having(options: set[str]) -> list[ModelEntry]:
    entries = (entry for entry in MODELS.values() if entry.asked_by in (None, *options))
    return [entry for entry in entries if options <= set(entry.options)]


def _automatic(settings: Settings, target: Target | None) -> tuple[ModelEntry, list[Note]]:
    candidates = default_models(settings, target)
    if target is None and not any(entry.asked_by for entry in candidates):
        raise _no_target()
    # Where no model has all the options, the one for the target says which it lacks.
    candidates = candidates or default_models(Settings(), target)
    best = candidates[0]
    chosen = next((entry for entry in candidates if not entry.obstacle()), best)
    wording = "{obstacle}, so the model is {chosen} and not {best}. {remedy}"
    names = {"chosen": chosen.title, "best": best.title}
    note = notice("other_model", wording, obstacle=best.obstacle(), remedy=best.remedy(), **names)
    return chosen, [] if chosen is best else [note]


def _estimator_of(entry: ModelEntry, target: Target | None) -> TopicModel:
    """For a target that the model doesn't fit, its first estimator, which may ignore it."""
    family = None if target is None else target.family
    name = entry.estimators.get(family, next(iter(entry.estimators.values())))
    return entry.estimator_class(name)(**entry.defaults)


def _exclusive_options(settings: Settings) -> set[str]:
    """Those that were given, and that only some models have."""
    exclusive = {name for entry in MODELS.values() for name in entry.options}
    return exclusive & set(settings.fitting.given())


def _no_target() -> InputError:
    names = [entry.name for entry in MODELS.values() if None in entry.estimators]
    return InputError(
        f"Say which column holds the label or number, with {spell('target')}. For topics without "
        f"one, use an unsupervised model: {' or '.join(spell('model', name) for name in names)}."
    )


def _check_target(estimator: TopicModel, target: Target | None) -> None:
    name = type(estimator).__name__
    if target is None:
        if is_classifier(estimator) or is_regressor(estimator):
            raise _no_target()
    elif is_classifier(estimator) and not len(target.classes):
        suited = default_models(Settings(), target)[0]
        raise InputError(
            f"{name} needs labels, but the target is taken as {target.description}. Use "
            f"{spell('model', suited.name)}, or {spell('task', 'class')} if the numbers stand for "
            "classes."
        )
    elif is_regressor(estimator) and len(target.classes):
        raise InputError(
            f"{name} needs numbers, but the target is taken as labels. "
            f"Use {spell('task', 'number')}."
        )


def _apply_options(estimator: TopicModel, settings: Settings, corpus: Corpus) -> list[Note]:
    """Returns notes on the files that were read for it."""
    entry, own = entry_of(estimator), estimator.get_params(deep=False)
    for name in sorted(_exclusive_options(settings) - set(entry.options)):
        models = " or ".join(spell("model", e.name) for e in MODELS.values() if name in e.options)
        raise InputError(f"{spell(name).removesuffix('=')} is for {models}, not {entry.name}.")
    given, notes = settings.fitting.given(), []
    if "codebook" in given:
        given["codebook"], note = read_codebook(given["codebook"], settings.reading.encoding)
        notes.append(note)
    if given.get("topics") == "auto":
        del given["topics"]
    parameters = {OPTIONS[name].parameter or name: value for name, value in given.items()}
    if not settings.quotes:  # Texts could be guessed from unfinished work.
        parameters |= {"cache_dir": None, "checkpoint_dir": None}
    if corpus.parents is not None:
        parameters["parents"] = dict(corpus.parents)
    if own["random_state"] is None:
        parameters["random_state"] = settings.seed
    estimator.set_params(**{name: value for name, value in parameters.items() if name in own})
    return notes


# The user's own themes, from a table of `theme` and `description`.

# The headings that codebooks use, the surest first.
_THEME = ("theme", "name", "label", "category", "topic", "code")
_DESCRIPTION = ("description", "definition", "meaning", "explanation", "desc", "keyword")


def read_codebook(given: Any, encoding: str | None) -> tuple[dict[str, str], Note]:
    """Each theme's description, from a path, a DataFrame or a dict; and a note on what was read."""
    if isinstance(given, Mapping):
        given = pd.DataFrame(list(given.items()), columns=["theme", "description"])
    table = read_table(given, ReadOptions(encoding=encoding))
    if not table.has_header:  # Among cells that are all words, headings don't stand out.
        table = read_table(given, ReadOptions(encoding=encoding, header=1))
    columns = {place + 1: _column(table, place) for place in range(len(table.names))}
    described = columns.pop(_headed(columns, _DESCRIPTION), None)
    column = columns.pop(_headed(columns, _THEME), None)
    if column is None:
        raise InputError(f"{table.source} has no column 'theme'. {table.overview()}")
    unread = [other for other in columns.values() if any(other.spellings())]
    if described is None and (worded := [other.name for other in unread if _has_words(other)]):
        raise InputError(
            f"The codebook {table.source} has no column 'description', and {listed(worded)} would "
            "go unread. Give that heading to the column that describes the themes or, if none "
            "does, to an empty one."
        )
    names = [tidy_name(name) for name in column.spellings()]
    descriptions = described.spellings() if described else [""] * len(names)
    codebook: dict[str, str] = {}
    for row, (name, description) in enumerate(zip(names, descriptions, strict=True)):
        if not name and description:
            raise InputError(
                f"In the codebook {table.source}, row {row + 1} has a description but no "
                "theme. Give it a name, or delete it."
            )
        if name.casefold() in map(str.casefold, codebook):
            raise InputError(
                f"The codebook {table.source} has the theme {shown(name)} twice, again in "
                f"row {row + 1}. Join the two descriptions, or rename one."
            )
        if name:
            codebook[name] = description
    if not codebook:
        raise InputError(f"The codebook {table.source} has no themes.")
    wording = "Read {n:counted theme} from {source} ({format}): {names}."
    return codebook, detail(
        "codebook",
        wording + " Columns not read: {unread}." * bool(unread),
        n=len(codebook),
        source=table.source,
        format=table.description,
        names=listed(codebook, 50),
        unread=listed(other.name for other in unread),
    )


def _column(table: Table, place: int) -> Column:
    return Column.of_values(table.frame.iloc[:, place], table.names[place])


def _headed(columns: Mapping[int, Column], headings: Sequence[str]) -> int:
    """The column whose heading is or holds one of these, as "Code name" does; 0 if none.

    One of words goes before one of numbers or blanks, and a whole heading before a part. A code
    may be no more than "A1", so it comes last.
    """
    found = [
        (not _has_words(column), heading == "code", len(words) > 1, rank, place)
        for place, column in columns.items()
        for words in [re.findall(r"[^\W\d_]+", folded(column.name))]
        for rank, heading in enumerate(headings)
        if {heading, f"{heading}s"} & set(words) and "parent" not in words
    ]
    return min(found)[-1] if found else 0


def _has_words(column: Column) -> bool:
    return any(map(str.isalpha, "".join(column.spellings())))
