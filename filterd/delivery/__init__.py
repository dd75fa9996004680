"""Takes gated video to viewers: channels for HTTP, and publishing over RTSP."""
