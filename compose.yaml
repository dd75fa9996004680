# docs/guide/install.md has the steps.
services:
  filterd:
    build: .
    restart: unless-stopped
    init: true
    ports:
      - "9580:9580"
    environment:
      TZ: ${TZ:-UTC}                     # the clock of hours that name no time zone
    volumes:
      - data:/data                       # tokens, settings, history and models
      # - ./filterd.yaml:/data/config.yaml:ro
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits:
      nofile: 65536

volumes:
  data:
