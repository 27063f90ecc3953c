"""The student: a small convolutional text encoder with its own vocabulary."""
