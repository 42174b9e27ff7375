"""What a whole corpus shows: near-duplicates, target leakage and new subjects."""
