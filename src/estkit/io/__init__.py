"""Reads transcripts and prediction files, and writes tables."""
