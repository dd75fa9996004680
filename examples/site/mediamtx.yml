# MediaMTX for a site that filterd protects. See docs/guide/site.md.

# Every login goes through filterd to the site. The address holds a token, so it comes from the environment:
# MTX_AUTHHTTPADDRESS=http://mediamtx:$PUBLISH_TOKEN@127.0.0.1:9580/v1/mediamtx/login
authMethod: http
authHTTPExclude: []

api: true
apiAddress: 127.0.0.1:9997

rtspAddress: 0.0.0.0:8554
rtspTransports: [tcp]
rtmpAddress: 0.0.0.0:1935
hlsAddress: 0.0.0.0:8888
webrtcAddress: 0.0.0.0:8889
webrtcLocalUDPAddress: 0.0.0.0:8189
srt: false

paths:
  "~^raw/.+$":
  "~^live/.+$":
