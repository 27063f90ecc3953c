"""Helpers without domain logic."""
