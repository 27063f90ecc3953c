"""Presents predictions and scores: dialogue outcomes, the HTML report and score tables."""
