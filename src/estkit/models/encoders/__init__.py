"""Text encoders on torch, and the tokenization that all text encoders share."""
