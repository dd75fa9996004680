"""Values and helpers that every layer uses: events, errors, pictures, files and settings."""
