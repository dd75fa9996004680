"""Passes on only the video that was judged and allowed."""
