"""The steps of `track`: one pass over a wave, what follows from its sums, and the result."""
