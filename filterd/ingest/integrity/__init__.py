"""Checks that notice missing or damaged video, which FFmpeg passes over in silence."""
