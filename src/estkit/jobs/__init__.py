"""Batch prediction jobs: streaming, resumable, and optionally distributed with Ray."""
