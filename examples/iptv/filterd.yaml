# A family's IPTV. See docs/guide/family.md.
playlists:
  tv:
    url: "${IPTV_URL}"     # the provider's M3U address, login and all
    max_active: 1          # the number of connections that the subscription allows
    user_agent: VLC/3.0.20 LibVLC/3.0.20
    hide_groups: ["*adult*", "*xxx*"]
    policy: default

http:
  listen: 0.0.0.0:9580     # the home network; every request needs the view token
