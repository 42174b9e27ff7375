"""A class for each kind of target, which owns its strata, scores, baselines and wording."""

from supertopics.core.targets.base import Target
from supertopics.core.targets.classes import Classes
from supertopics.core.targets.label_sets import LabelSets
from supertopics.core.targets.labelled import LabelTarget
from supertopics.core.targets.numbers import Numbers

KINDS: dict[str, type[Target]] = {kind.task: kind for kind in (Classes, Numbers, LabelSets)}

__all__ = ["KINDS", "Classes", "LabelSets", "LabelTarget", "Numbers", "Target"]
