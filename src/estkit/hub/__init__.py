"""Packages the dataset, the metric, the adapters and the Space as Hugging Face Hub repositories."""
