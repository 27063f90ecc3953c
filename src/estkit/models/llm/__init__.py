"""Labeling by prompting a causal language model, locally or at an endpoint."""
