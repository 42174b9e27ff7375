"""Topic models as scikit-learn estimators on sparse counts."""
