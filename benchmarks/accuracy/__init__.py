"""How often filterd is right: blocks, leaks, cuts and genres."""
