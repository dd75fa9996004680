"""The HTTP server: the API, the dashboard, the gated outputs and WHIP. Start at server.py."""
