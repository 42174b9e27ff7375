"""From cleaned text to words, terms and their counts."""
