# filterd's configuration. Every key has a default, shown in the comments. See docs/reference/configuration.md.
# Try it with `filterd check`, then `filterd run`. ${NAME} in a value reads the environment.
# Relative paths start from this file's folder. SIGHUP or `systemctl reload filterd` takes up a change.

streams:
  # A browser or OBS pushes to POST /whip/phone, with the publish token.
  phone: {url: "whip:"}

  # living-room:
  #   url: rtsp://192.168.1.20:554/tv  # also rtsps, whep(s), rtmp(s), http(s) for HLS or TS, or a file
  #                                    # srt needs a PyAV built with SRT, which its wheel is not
  #   username: viewer
  #   password: "${CAMERA_PASSWORD}"   # for WHEP, a password without a username is a bearer token
  #   policy: default
  #   priority: 0                      # under overload, the lowest is given up first
  #   timeout_s: 5                     # silence after which the connection is made again
  #   transport: tcp                   # or udp, for RTSP; also tried if a camera refuses tcp
  #   ca_file: camera-ca.pem           # in place of the system's authorities
  #   verify_tls: true
  #   user_agent: VLC/3.0.20           # with `referer`, for HTTP sources that ask for them
  #   headers: {Origin: "https://tv.example"}  # any others that they ask for
  #   loop: false                      # play a file again when it ends
  #   thumbnails: false                # keep a small picture of each allowed shot in the archive
  #   # Its gated output, at /live/living-room.ts and /live/living-room/index.m3u8. See docs/reference/gate.md.
  #   mode: hold                       # or react (no delay, cuts when the verdict comes), or monitor (never cuts)
  #   delay_s: 5                       # by default, the shortest that the policy allows
  #   max_height: 720                  # by default, no limit
  #   latch_after: 3                   # stay blocked after so many blocks; by default, never
  #   latch_score: 0.75                # count only blocks with this score; by default, all
  #   latch_window_min: 60             # how long a block counts
  #   publish:                         # also takes username, password, transport, ca_file and verify_tls
  #     url: rtsp://127.0.0.1:8554/safe
  #     webrtc: true                   # use only codecs that the server can pass on over WebRTC

# An IPTV provider's channels, pulled while they are watched, at /live/tv.m3u. See docs/reference/iptv.md.
# playlists:
#   tv:
#     url: "${IPTV_URL}"               # or a file
#     guide: "${IPTV_GUIDE_URL}"       # XMLTV, or a file; by default, those that the playlist names
#     max_active: 1                    # connections that the provider allows
#     user_agent: VLC/3.0.20
#     groups: ["UK*"]                  # by default, all
#     hide_groups: []
#     refresh_h: 12
#     # As for a stream: policy, priority, mode, delay_s, max_height, the latch keys, username, password, referer,
#     # headers, thumbnails, ca_file and verify_tls.

# The people who watch, each with a token and a policy of their own. See docs/reference/profiles.md.
# profiles:
#   ana:
#     policy: children                 # on top of each stream's own
#     token: "${ANA_TOKEN}"            # by default, one is made
#     streams: [living-room]           # each of these four lists is, by default, all
#     playlists: [tv]
#     groups: ["Kids*"]
#     channels: ["BBC One"]

# Follows MediaMTX, and publishes each raw/<x>, gated, as live/<x>. See docs/reference/discover.md.
# discover:
#   api: http://127.0.0.1:9997
#   rtsp: rtsp://127.0.0.1:8554
#   username: filterd
#   password: "${MEDIAMTX_PASSWORD}"
#   login_url: http://127.0.0.1:8000/auth  # the site's own authentication hook; by default, none
#   raw: raw/
#   live: live/
#   max_streams: 8                     # by default, four for each worker
#   kick: false                        # disconnect the publisher of a stream that a sure block has latched
#   webrtc: true
#   # As for a stream: policy, priority, mode, delay_s, max_height, the latch keys, thumbnails, ca_file, verify_tls.

# Judges the video that passes through Squid or mitmproxy. See docs/reference/proxy.md.
# proxy:
#   listen: 127.0.0.1:1344
#   token: "${PROXY_TOKEN}"            # by default, made on the first start
#   policy: default                    # for those whom `clients` does not name
#   mode: filter                       # or monitor, which only reports
#   clients:                           # the first that fits gives the policy
#     - {policy: strict, users: [pupil-17], groups: [year-7], subnets: [10.1.0.0/16]}
#     - {profile: ana, users: [ana]}
#   bypass_hosts: []
#   max_mb: 64
#   timeout_s: 60

# Holds a few frames of each block in memory, for the admin to see. It is off unless given. See docs/reference/review.md.
# review:
#   minutes: 30

# Where to send news of blocks, latches and outages, as Apprise addresses. See docs/reference/notifications.md.
# notify: ["ntfy://127.0.0.1/family"]

# What is blocked. `default` blocks [explicit], and `strict` [explicit, revealing]. See docs/reference/policies.md.
# policies:
#   children:
#     block: [explicit, revealing, "genre:commercial", "topic:guns"]  # also labels, such as FACE_FEMALE
#     mute: ["list:profanity", darn, shut up]  # words to silence; fetches 290 MB. See docs/reference/mute.md
#     unjudged: block                  # or allow
#     sensitivity: high                # by default, the one below
#     allowance_min: 90                # a day, for each profile that has this policy; by default, no limit
#     timezone: Europe/London          # for the rules; by default, this machine's
#     rules:
#       - {days: sun-thu, from: "19:00", to: "07:00", allow_only: [cartoon]}
#       - {days: weekdays, block: [football, "topic:crawlies"]}
# sensitivity: normal                  # or low or high

# Topics of your own, in plain words; the first fetches 1.2 GB. These are built in: guns, blades, smoking, alcohol,
# gambling and fire.
# topics:
#   crawlies: {describe: [a spider, a snake], unlike: [a rope]}

# detector:
#   nudenet: true                      # false leaves the classifiers to look alone
#   model: nudenet-640m.onnx           # another network of NudeNet's form; by default, its 320n
#   person_check: true                 # drop a weak flag on what is plainly no bare body; fetches 372 MB
#   classifiers:                       # whole-frame classifiers; by default, none
#     - hub: OWNER/NAME                # a ViT on the model hub needs only this and its labels to block
#       explicit: [nsfw]
#     - path: classifier               # an ONNX file or its folder; or `hub` with `sha256`
#       file: model.onnx
#       labels: [normal, nsfw]         # its outputs, in order
#       explicit: [nsfw]
#       revealing: []
#       size: 224
#       channels: rgb                  # or bgr
#       mean: [127.5, 127.5, 127.5]
#       std: [127.5, 127.5, 127.5]
#       activation: softmax            # or sigmoid or none

# models:
#   dir: offline-models                # filled by `filterd models fetch`; by default, the model hub
#   genre: my-genre-model              # folders made by `filterd train`; by default, the shipped ones
#   episode: my-episode-model
#   scenes: true                       # false: genre does without SigLIP, and new shots cannot be found by words
#   speech: base                       # the size of Whisper: tiny, base or small
#   speech_language: en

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
  # outbox: 10000                      # events kept, in state_dir, while the broker is away
  # home_assistant: true               # announce each stream to Home Assistant...
  # discovery_prefix: homeassistant    # ...under this topic
  # commands: false                    # true: whoever may publish to the broker can override verdicts and choose policies
  # override_s: 900                    # how long the `allow` command lasts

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

# Runs the workers on a Ray cluster. See docs/reference/cluster.md.
# cluster:
#   address: 10.0.0.1:6379             # its head
#   workers: 1000                      # at most; there is one for each of its CPUs

# workers: 4                           # processes that analyse; by default, one per core
# state_dir: state
