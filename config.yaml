# filterd's configuration. Every key has a default, shown in the comments; docs/configuration.md says more.
# Try it with `filterd check`, then `filterd run`. ${NAME} in a value reads the environment.
# Relative paths start from this file's folder.

streams:
  # A browser or OBS pushes to POST /whip/phone, with the publish token.
  phone: {url: "whip:"}

  # living-room:
  #   url: rtsp://192.168.1.20:554/tv  # also rtsps, whep(s), rtmp(s), srt, http(s) for HLS or TS, or a file
  #   username: viewer
  #   password: "${CAMERA_PASSWORD}"   # for WHEP, a password without a username is a bearer token
  #   policy: default
  #   priority: 0                      # under overload, the lowest is given up first
  #   timeout_s: 5                     # silence after which the connection is made again
  #   transport: tcp                   # or udp, for RTSP
  #   ca_file: camera-ca.pem           # in place of the system's authorities
  #   verify_tls: true
  #   loop: false                      # play a file again when it ends
  #   thumbnails: false                # keep a small picture of each allowed shot in the archive
  #   # Its gated output, at /live/living-room.ts and /live/living-room/index.m3u8. See docs/gate.md.
  #   mode: hold                       # or react (no delay, cuts when the verdict comes), or monitor (never cuts)
  #   delay_s: 5                       # by default, the shortest that the policy allows
  #   max_height: 720                  # by default, no limit
  #   latch_after: 3                   # stay blocked after so many blocks; by default, never
  #   publish:                         # also takes username, password, transport, ca_file and verify_tls
  #     url: rtsp://127.0.0.1:8554/safe
  #     webrtc: true                   # use only codecs that the server can pass on over WebRTC

mqtt:
  # url: mqtt://127.0.0.1:1883         # or mqtts://. Without it, filterd runs a broker of its own...
  # listen: 127.0.0.1:1883             # ...here, where others may only subscribe
  # username: filterd
  # password: "${MQTT_PASSWORD}"
  # ca_file: broker-ca.pem
  # cert_file: client.pem              # with key_file, for brokers that ask for a certificate
  # key_file: client.key
  # prefix: filterd
  # extra_events: []                   # episode and shot events are sent only if listed
  # valid_s: 15                        # how long a retained verdict holds unless it is refreshed
  # outbox: 10000                      # events kept while the broker is away

http:
  # listen: 127.0.0.1:9580
  # Tokens that are not set here are made on the first start, and kept in state_dir/tokens/.
  # view_token: "${VIEW_TOKEN}"
  # publish_token: "${PUBLISH_TOKEN}"
  # admin_token: "${ADMIN_TOKEN}"

webrtc:
  # addresses: []                      # local addresses that take media; by default, all of this machine's

archive:
  # shots: true                        # describe each allowed shot, so that it can be searched for
  # sketches: true                     # and outline it, at idle priority, for the search by sketch
  # days: 30                           # how long history and shots are kept
  # picture_days: 7                    # and thumbnails
  # max_mb: 1000                       # past this, the oldest goes first

# workers: 4                           # processes that analyse; by default, one per core
# state_dir: state
