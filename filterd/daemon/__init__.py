"""Puts the daemon together, reloads it and checks its configuration. Start at service.py."""
