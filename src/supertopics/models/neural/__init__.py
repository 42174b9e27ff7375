"""Neural topic models. Fitting needs PyTorch; a fitted model needs NumPy alone."""

from supertopics.models.neural.baselines import ECRTM, ETM, ProdLDA
from supertopics.models.neural.lantm import LANTM
from supertopics.models.neural.scholar import SCHOLAR

__all__ = ["ECRTM", "ETM", "LANTM", "SCHOLAR", "ProdLDA"]
