"""Readers of what earlier releases stored: `pickles`, `mixture` topics, `folders` and `reports`.

Each module stands at the layer of the code that calls it, so this file imports none of them.
"""
