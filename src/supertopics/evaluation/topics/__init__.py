"""A model's own topics: their quality, their labels and their effects."""
