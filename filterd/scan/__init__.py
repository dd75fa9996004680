"""Judges recordings as fast as they decode."""
