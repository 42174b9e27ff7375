"""model.zip: versioned JSON plus arrays. Loading it runs no code from the file."""

from supertopics.models.storage.objects import MODEL_FILE, load, save

__all__ = ["MODEL_FILE", "load", "save"]
