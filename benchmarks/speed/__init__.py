"""What filterd costs in time and memory."""
