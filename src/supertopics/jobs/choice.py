"""Which estimator a job fits, by the registry, the texts, the target and the options."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from supertopics.core.codebook import Definition, themes_to_code
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, warn
from supertopics.core.notes import Note, caution, detail, notice
from supertopics.core.options import spell
from supertopics.core.targets import Target
from supertopics.jobs.codebook import read_codebook
from supertopics.jobs.settings import OPTIONS, Settings
from supertopics.models.base import Teachable, TopicModel
from supertopics.models.checks import check_codebook
from supertopics.models.registry import MODELS, ModelEntry, entry_of, estimator_names

# In characters: about 250 words. Most reviews, tickets and answers are shorter; articles aren't.
_SHORT_TEXT = 1500


class Choice(NamedTuple):
    """An unfitted estimator with the options applied, its codebook with the parents, and notes."""

    estimator: TopicModel
    codebook: list[Definition]
    notes: list[Note]


def choose_estimator(settings: Settings, corpus: Corpus) -> Choice:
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
        entry, notes = _automatic(settings, corpus)
        estimator = _estimator_of(entry, target)
    else:
        estimator = _estimator_of(MODELS[settings.model], target)
    _check_target(estimator, target)
    own = check_codebook(estimator.get_params(deep=False).get("codebook"))
    codebook, given = [Definition(*entry) for entry in own.items()], settings.fitting.given()
    if "codebook" in given:
        codebook, note = read_codebook(given["codebook"], settings.reading.encoding)
        given["codebook"], notes = themes_to_code(codebook), [*notes, note]
    _apply_options(estimator, given, settings, corpus)
    if isinstance(estimator, Teachable):
        estimator.keep_parents({entry.name: entry.parent for entry in codebook})
    return Choice(estimator, codebook, notes)


def default_models(
    settings: Settings, target: Target | None, *, short: bool = False
) -> list[ModelEntry]:
    """Those that suit the target and the options and, where that leaves a choice, the texts."""
    suited = [
        entry for entry in _having(settings) if (target and target.family) in entry.estimators
    ]
    suited = [entry for entry in suited if entry.for_short_texts == short] or suited
    return [entry for entry in suited if entry.automatic] or suited


def intended_model(settings: Settings) -> ModelEntry:
    """The model as far as the options tell, before the texts and the target are known."""
    if isinstance(settings.model, TopicModel):
        return entry_of(settings.model)
    return MODELS.get(settings.model, [*_having(settings), *MODELS.values()][0])


def _having(settings: Settings) -> list[ModelEntry]:
    return [
        entry for entry in MODELS.values() if _exclusive_options(settings) <= set(entry.options)
    ]


def _automatic(settings: Settings, corpus: Corpus) -> tuple[ModelEntry, list[Note]]:
    """Only a missing package changes the choice, and says so. A missing encoder stops the fit."""
    target, short = corpus.target, are_short(corpus)
    # Where no model has all the options, the one for the target says which it lacks.
    candidates = default_models(settings, target, short=short) or default_models(
        Settings(), target, short=short
    )
    best = candidates[0]
    if target is None and not best.automatic:
        raise _no_target()
    chosen = next((entry for entry in candidates if not entry.obstacle()), best)
    if chosen is not best:
        wording = "{obstacle}, so the model is {chosen} and not {best}. {remedy}"
        names = {"chosen": chosen.title, "best": best.title}
        return chosen, [
            notice("other_model", wording, obstacle=best.obstacle(), remedy=best.remedy(), **names)
        ]
    if not (short and chosen.for_short_texts):
        return chosen, []
    wording = "The texts are short, so the model is {title} ({option})."
    return chosen, [
        detail("model", wording, title=chosen.title, option=spell("model", chosen.name))
    ]


def are_short(corpus: Corpus) -> bool:
    """Texts that stay on a cluster don't count, as only a word model reads them there."""
    if corpus.texts is None or corpus.stored:
        return False
    return bool(
        np.median([len(text) for text in corpus.take(corpus.has_text).given_texts]) <= _SHORT_TEXT
    )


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


def _apply_options(
    estimator: TopicModel, given: dict[str, Any], settings: Settings, corpus: Corpus
) -> None:
    entry, own = entry_of(estimator), estimator.get_params(deep=False)
    for name in sorted(_exclusive_options(settings) - set(entry.options)):
        models = " or ".join(spell("model", e.name) for e in MODELS.values() if name in e.options)
        raise InputError(f"{spell(name).removesuffix('=')} is for {models}, not {entry.name}.")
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
