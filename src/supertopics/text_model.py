"""Where pickles made with 8e20d14 look for `TextModel`."""

from supertopics.core.old_names import old_names_of

__getattr__ = old_names_of(__name__)
