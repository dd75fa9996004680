"""Finds shots in the archive, by example and by sketch."""
