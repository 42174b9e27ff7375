"""Supervised topic modelling."""
