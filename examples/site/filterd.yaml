# A streaming site on MediaMTX. See docs/guide/site.md.
discover:
  api: http://127.0.0.1:9997
  rtsp: rtsp://127.0.0.1:8554
  username: filterd
  password: "${MEDIAMTX_PASSWORD}"
  login_url: http://127.0.0.1:8000/auth   # the site's own hook, as it was in MediaMTX's authHTTPAddress
  policy: default
  max_streams: 8
  latch_after: 3                          # blocks within an hour
  latch_score: 0.75                       # weaker blocks are covered, and do not count
  kick: true

http:
  listen: 127.0.0.1:9580
  publish_token: "${PUBLISH_TOKEN}"
