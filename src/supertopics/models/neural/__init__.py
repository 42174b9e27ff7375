"""Neural topic models. Fitting needs PyTorch; a fitted model needs NumPy alone."""

from supertopics.models.neural.baselines import ECRTM, ETM, SCHOLAR, ProdLDA
from supertopics.models.neural.lantm import LANTM

__all__ = ["ECRTM", "ETM", "LANTM", "SCHOLAR", "ProdLDA"]
