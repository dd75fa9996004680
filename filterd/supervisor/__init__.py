"""Decides which streams run, and on which worker. Start at supervisor.py."""
