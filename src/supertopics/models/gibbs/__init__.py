"""Parallel supervised LDA by collapsed Gibbs sampling. `SLDA._fit` has the steps of a fit."""

from supertopics.models.gibbs.estimators import SLDAClassifier, SLDARegressor

__all__ = ["SLDAClassifier", "SLDARegressor"]
