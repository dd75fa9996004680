"""The models that ship with filterd. Each folder has a card."""
