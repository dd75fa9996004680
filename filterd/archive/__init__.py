"""What was on and what was blocked, kept in SQLite, and the search for shots in it."""
