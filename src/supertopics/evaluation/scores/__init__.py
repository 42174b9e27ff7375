"""How well a model predicts, beside its baselines and the controls."""
