"""A class for each kind of target, which owns its strata, scores, trivial guess and wording."""

from supertopics.core.targets.base import Target
from supertopics.core.targets.labels import Classes, LabelSets, LabelTarget
from supertopics.core.targets.nps import NetPromoter
from supertopics.core.targets.numbers import Numbers

KINDS: dict[str, type[Target]] = {
    kind.task: kind for kind in (Classes, Numbers, LabelSets, NetPromoter)
}

__all__ = ["KINDS", "Classes", "LabelSets", "LabelTarget", "NetPromoter", "Numbers", "Target"]
