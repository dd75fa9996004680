"""The review of blocks: what is kept to show them by, and the pardons for those that were wrong."""
