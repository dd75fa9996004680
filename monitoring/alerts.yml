# These tell of filterd's health. Blocks are its ordinary work, and come over MQTT.
groups:
  - name: filterd
    rules:
      - alert: FilterdDown
        expr: up{job="filterd"} == 0 or absent(up{job="filterd"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: filterd does not answer, or no scrape job is named filterd

      - alert: FilterdStreamUnjudged
        expr: >-
          filterd_stream_unjudged == 1 and filterd_stream_blocked == 1
          unless ignoring (status) filterd_stream_status{status=~"idle|ended"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} is blocked because it is not being judged"

      - alert: FilterdUnjudgedStreamAllowed
        expr: >-
          filterd_stream_unjudged == 1 and filterd_stream_blocked == 0
          unless ignoring (status) filterd_stream_status{status=~"idle|ended"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.stream }} is not being judged, and its policy allows it all the same"

      - alert: FilterdStreamFlapping
        expr: >-
          changes(filterd_stream_status{status="live"}[15m]) > 5
          and ignoring (status) increase(filterd_reconnects_total[15m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} keeps losing its source"

      - alert: FilterdOverloaded
        expr: max without (stream, work) (avg_over_time(filterd_shed{work="optional_looks"}[10m])) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Workers cannot keep up, and leave out looks or whole streams

      - alert: FilterdWorkersFailing
        expr: increase(filterd_worker_restarts_total[15m]) > 2
        labels: {severity: warning}
        annotations:
          summary: Workers keep dying or hanging

      - alert: FilterdBrokerUnreachable
        expr: filterd_mqtt_connected == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The MQTT broker cannot be reached, so events wait

      - alert: FilterdEventsLost
        expr: increase(filterd_mqtt_dropped_events_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: The outbox was full, and events were dropped

      - alert: FilterdPublishFailing
        expr: increase(filterd_publish_failures_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} cannot be published to its RTSP server"

      - alert: FilterdStreamsWaiting
        expr: filterd_waiting_streams > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} discovered stream(s) have no public path"

      - alert: FilterdConfigRefused
        expr: filterd_config_refused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The last reload was refused, so the file is not the configuration that runs
