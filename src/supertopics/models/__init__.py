"""Topic models as scikit-learn estimators on sparse counts."""

from supertopics.core.old_names import register_old_modules

register_old_modules()
