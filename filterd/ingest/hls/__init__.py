"""Reads HLS playlists and their segments."""
