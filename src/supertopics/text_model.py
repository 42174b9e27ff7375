"""Where pickles made with 8e20d14 look for `TextModel`."""

from supertopics.models.text_model import TextModel as TextModel
