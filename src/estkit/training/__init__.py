"""Training: from a recipe and labeled dialogues to an adapter with its scores and card."""
