"""Notifications for adults, by Apprise."""
