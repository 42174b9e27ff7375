"""Matplotlib figures from arrays. `supertopics.plots` is their public home."""
