"""Scoring functions on NumPy arrays.

The Hub metric is generated from this package, so it is flat, imports only `errors` and `labels`, and uses
Python 3.11 syntax.
"""
