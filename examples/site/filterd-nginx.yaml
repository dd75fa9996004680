# filterd beside other software that writes HLS, with nginx.conf in front. See docs/guide/site.md.
streams:
  stage:
    url: rtsp://127.0.0.1:8554/stage   # the same source that the other software packages
    policy: default
    latch_after: 1                     # blocked segments stay on disk, so the block must stay too

http:
  listen: 127.0.0.1:9580
