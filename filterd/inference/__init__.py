"""The neural networks that others trained, and the hub that their weights come from."""
