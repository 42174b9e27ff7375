"""Parallel supervised LDA by collapsed Gibbs sampling. `fitting` shows the steps of a fit."""

from supertopics.models.gibbs.estimators import SLDAClassifier, SLDARegressor

__all__ = ["SLDAClassifier", "SLDARegressor"]
