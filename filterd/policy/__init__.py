"""Observations in, verdicts out. Start at judge.py."""
