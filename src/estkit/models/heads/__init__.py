"""Prediction heads. `registry.HEAD_TYPES` lists them."""
