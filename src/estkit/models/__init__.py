"""Adapters and the models that map dialogues to head outputs."""
