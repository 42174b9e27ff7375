"""Where the classes that released pickles name are now.

Pickles up to da470a5 name the module and the class of everything inside a fitted model. When one
of those classes moves or is renamed, add its line to `MOVED`. If its old module is still there,
that module also needs `__getattr__ = old_names_of(__name__)`. tests/compatibility holds such
pickles, and fails until they open.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

# Both sides are within supertopics.
MOVED = {
    "evaluation.gaps.SegmentTotals": "evaluation.themes.gaps.SegmentStatistics",
    "evaluation.novelty.Novelty": "evaluation.drift.Novelty",
    "evaluation.theme_effects.ThemeEffects": "evaluation.themes.drivers.ThemeEffects",
    "evaluation.totals.Totals": "evaluation.stats.totals.SufficientStatistics",
    "evaluation.waves.Wave": "evaluation.themes.gaps.Wave",
    "models.bounds.Bounds": "models.predictions.Bounds",
    "models.calibration.Calibration": "models.linear.calibration.Calibration",
    "models.gibbs.member.Member": "models.gibbs.ensemble.Member",
    "models.neural.scholar.SCHOLAR": "models.neural.baselines.SCHOLAR",
    "models.neural.word_model.WordModel": "models.linear.stacking.WordModel",
    "models.reference.Reference": "models.fit_record.Reference",
    "models.text_model.TextModel": "jobs.text_model.TextModel",
    "models.passages.label_response.LabelResponse": "models.passages.labels.LabelResponse",
    "models.passages.label_response.TopicVote": "models.passages.labels.TopicVote",
    "models.passages.mixture.Mixture": "legacy.mixture.Mixture",
    "models.passages.number_response.NumberResponse": "models.passages.numbers.NumberResponse",
    "models.passages.sides.Sides": "legacy.mixture.Sides",
    "models.passages.space.SubjectSpace": "legacy.mixture.SubjectSpace",
    "models.passages.topics.Topics": "legacy.mixture.MixtureTopics",
    "models.words.linear.LinearScores": "models.linear.learners.LinearScores",
    "models.words.ngram_model.NgramModel": "models.linear.stacking.NgramModel",
    "text.boilerplate.matching.Boilerplate": "text.cleaning.boilerplate.Boilerplate",
    "text.counter.TermCounter": "text.tokens.streams.TermCounter",
    "text.ngrams.Tfidf": "text.tokens.ngrams.Tfidf",
    "text.rules.TextRules": "text.cleaning.rules.TextRules",
    "text.tokenizer.Tokenizer": "text.tokens.tokenizer.Tokenizer",
    "text.word_spread.WordSpread": "text.tokens.ngrams.WordSpread",
    "text_model.TextModel": "legacy.folders.FirstTextModel",
}


def old_names_of(module: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, which finds the classes that have left it."""
    return partial(_find, module)


def register_old_modules() -> None:
    """Let pickle import the modules that are gone. It asks `sys.modules` first."""
    source = Path(__file__).parents[1]
    for old in MOVED:
        *parts, _ = old.split(".")
        while parts:
            path, name = source.joinpath(*parts), ".".join(["supertopics", *parts])
            if path.with_suffix(".py").exists() or (path / "__init__.py").exists():
                break
            stand_in = sys.modules.setdefault(name, ModuleType(name))
            vars(stand_in)["__getattr__"] = old_names_of(name)
            parts.pop()


def _find(module: str, name: str) -> Any:
    if (new := MOVED.get(f"{module}.{name}".removeprefix("supertopics."))) is None:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return resolve_name("supertopics.{}:{}".format(*new.rsplit(".", 1)))
