"""What was on and what was blocked, kept in SQLite."""
