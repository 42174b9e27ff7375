"""Supervised topic modelling: which themes go with which outcome, and how sure that is.

Names are imported on first use, so that importing the package costs next to nothing.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from supertopics.errors import (
    InputError,
    MissingExtraError,
    ModelFileError,
    SupertopicsError,
    SupertopicsWarning,
    TrainingError,
)
from supertopics.version import __version__ as __version__

if _TYPE_CHECKING:
    from supertopics import evaluation, plots
    from supertopics.analysis import analyze
    from supertopics.comparison import Comparison, compare
    from supertopics.explanation import Explanation
    from supertopics.models.gibbs import SLDAClassifier, SLDARegressor
    from supertopics.models.neural import ECRTM, ETM, LANTM, SCHOLAR, ProdLDA
    from supertopics.models.neural.decoders import Decoder as Decoder
    from supertopics.results import Analysis
    from supertopics.storage import load, save
    from supertopics.summary import TopicSummary
    from supertopics.text import Vectorizer
    from supertopics.text_model import TextModel

# `Decoder` is public too, but `import *` must work without PyTorch.
__all__ = [
    "ECRTM",
    "ETM",
    "LANTM",
    "SCHOLAR",
    "Analysis",
    "Comparison",
    "Explanation",
    "InputError",
    "MissingExtraError",
    "ModelFileError",
    "ProdLDA",
    "SLDAClassifier",
    "SLDARegressor",
    "SupertopicsError",
    "SupertopicsWarning",
    "TextModel",
    "TopicSummary",
    "TrainingError",
    "Vectorizer",
    "analyze",
    "compare",
    "evaluation",
    "load",
    "plots",
    "save",
]

_HOMES = {
    "analysis": ["analyze"],
    "comparison": ["Comparison", "compare"],
    "explanation": ["Explanation"],
    "models.gibbs": ["SLDAClassifier", "SLDARegressor"],
    "models.neural": ["ECRTM", "ETM", "LANTM", "SCHOLAR", "ProdLDA"],
    "models.neural.decoders": ["Decoder"],
    "results": ["Analysis"],
    "storage": ["load", "save"],
    "summary": ["TopicSummary"],
    "text": ["Vectorizer"],
    "text_model": ["TextModel"],
}


def __getattr__(name: str) -> object:
    if name in ("evaluation", "plots"):
        return _import_module(f"supertopics.{name}")
    if name == "Decoder":
        from supertopics.errors import import_extra

        import_extra("torch", extra="neural", needed_for="Decoder")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(_import_module(f"supertopics.{home}"), name)
    raise AttributeError(f"module 'supertopics' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
