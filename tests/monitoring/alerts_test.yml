# For `promtool test rules`. Each alert must fire for its fault, and not for its look-alikes.
rule_files: [../../monitoring/alerts.yml]
tests:
  - name: a dead daemon, but not a restart
    interval: 1m
    input_series:
      - {series: 'up{job="filterd", instance="dead"}', values: 1 0x5}
      - {series: 'up{job="filterd", instance="restarted"}', values: 1 1 1 0 1 1}
    alert_rule_test:
      - alertname: FilterdDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: filterd, instance: dead}
            exp_annotations: &down {summary: "filterd does not answer, or no scrape job is named filterd"}

  - name: a job of another name
    interval: 1m
    input_series:
      - {series: 'up{job="video"}', values: 1x5}
    alert_rule_test:
      - alertname: FilterdDown
        eval_time: 3m
        exp_alerts:
          - {exp_labels: {severity: critical, job: filterd}, exp_annotations: *down}

  - name: unjudged streams, but not idle or blocked ones, nor a short outage
    interval: 1m
    input_series:
      - {series: 'filterd_stream_unjudged{stream="gone"}', values: 1x10}
      - {series: 'filterd_stream_blocked{stream="gone"}', values: 1x10}
      - {series: 'filterd_stream_status{stream="gone", status="idle"}', values: 0x10}
      - {series: 'filterd_stream_status{stream="gone", status="offline"}', values: 1x10}
      - {series: 'filterd_stream_unjudged{stream="open"}', values: 1x10}
      - {series: 'filterd_stream_blocked{stream="open"}', values: 0x10}
      - {series: 'filterd_stream_unjudged{stream="phone"}', values: 1x10}
      - {series: 'filterd_stream_blocked{stream="phone"}', values: 1x10}
      - {series: 'filterd_stream_status{stream="phone", status="idle"}', values: 1x10}
      - {series: 'filterd_stream_unjudged{stream="film"}', values: 1x10}
      - {series: 'filterd_stream_blocked{stream="film"}', values: 0x10}
      - {series: 'filterd_stream_status{stream="film", status="ended"}', values: 1x10}
      - {series: 'filterd_stream_unjudged{stream="blocked"}', values: 0x10}
      - {series: 'filterd_stream_blocked{stream="blocked"}', values: 1x10}
      - {series: 'filterd_stream_unjudged{stream="brief"}', values: 0x7 1x3}
      - {series: 'filterd_stream_blocked{stream="brief"}', values: 0x7 1x3}
    alert_rule_test:
      - alertname: FilterdStreamUnjudged
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, stream: gone}
            exp_annotations: {summary: gone is blocked because it is not being judged}
      - alertname: FilterdUnjudgedStreamAllowed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, stream: open}
            exp_annotations: {summary: "open is not being judged, and its policy allows it all the same"}

  - name: a source that comes and goes, but not one that is gone, nor a channel that is zapped to
    interval: 1m
    input_series:
      - {series: 'filterd_stream_status{stream="wifi", status="live"}', values: 1 0 1 0 1 0 1 1 1}
      - {series: 'filterd_reconnects_total{stream="wifi"}', values: 0+1x8}
      - {series: 'filterd_stream_status{stream="gone", status="live"}', values: 1 0x7}
      - {series: 'filterd_reconnects_total{stream="gone"}', values: 0+12x8}
      - {series: 'filterd_stream_status{stream="tv.one", status="live"}', values: 1 0 1 0 1 0 1 1 1}
      - {series: 'filterd_reconnects_total{stream="tv.one"}', values: 0x8}
    alert_rule_test:
      - alertname: FilterdStreamFlapping
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, stream: wifi, status: live}
            exp_annotations: {summary: wifi keeps losing its source}

  - name: overload with pauses, once for each daemon, but not a burst, nor the loss of genre alone
    interval: 1m
    input_series:
      - {series: 'filterd_shed{instance="small", stream="a", work="optional_looks"}', values: 1x3 0 1x3 0 1x3 0 1x5}
      - {series: 'filterd_shed{instance="small", stream="b", work="optional_looks"}', values: 1x20}
      - {series: 'filterd_shed{instance="large", stream="a", work="optional_looks"}', values: 0x12 1x2 0x5}
      - {series: 'filterd_shed{instance="large", stream="a", work="genre"}', values: 1x20}
    alert_rule_test:
      - alertname: FilterdOverloaded
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: small}
            exp_annotations: {summary: "Workers cannot keep up, and leave out looks or whole streams"}

  - name: lasting faults, but not single ones, nor counters that a restart has reset
    interval: 1m
    input_series:
      - {series: 'filterd_worker_restarts_total{instance="bad"}', values: 0x10 1 2 3x8}
      - {series: 'filterd_worker_restarts_total{instance="good"}', values: 7x10 0 1x9}
      - {series: 'filterd_mqtt_connected{instance="bad"}', values: 1x15 0x5}
      - {series: 'filterd_mqtt_connected{instance="good"}', values: 1x18 0x2}
      - {series: 'filterd_mqtt_dropped_events_total{instance="bad"}', values: 0x15 1x5}
      - {series: 'filterd_mqtt_dropped_events_total{instance="good"}', values: 5x15 0x5}
      - {series: 'filterd_publish_failures_total{stream="bad"}', values: 0+12x20}
      - {series: 'filterd_publish_failures_total{stream="good"}', values: 0x17 9x3}
      - {series: 'filterd_waiting_streams{instance="bad"}', values: 3x20}
      - {series: 'filterd_waiting_streams{instance="good"}', values: 0x17 1x3}
      - {series: 'filterd_config_refused{instance="bad"}', values: 0 1x19}
      - {series: 'filterd_config_refused{instance="good"}', values: 1x17 0x3}
    alert_rule_test:
      - alertname: FilterdWorkersFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: Workers keep dying or hanging}
      - alertname: FilterdBrokerUnreachable
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: "The MQTT broker cannot be reached, so events wait"}
      - alertname: FilterdEventsLost
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations: {summary: "The outbox was full, and events were dropped"}
      - alertname: FilterdPublishFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, stream: bad}
            exp_annotations: {summary: bad cannot be published to its RTSP server}
      - alertname: FilterdStreamsWaiting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: 3 discovered stream(s) have no public path}
      - alertname: FilterdConfigRefused
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: "The last reload was refused, so the file is not the configuration that runs"}
