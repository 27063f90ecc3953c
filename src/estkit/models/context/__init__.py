"""Causal context layers over the turns of a dialogue."""
