"""Scores a model, or a file of predictions, against references."""
