"""Receives video over WebRTC."""
