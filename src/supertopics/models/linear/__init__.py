"""The linear models that every family of topic model predicts with, and their calibration."""
