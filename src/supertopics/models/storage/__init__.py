"""model.zip: versioned JSON plus arrays. Loading it runs no code from the file."""

MODEL_FILE = "model.zip"
