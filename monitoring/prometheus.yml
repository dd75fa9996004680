# For a Prometheus on filterd's own machine. docs/guide/operate.md has the lines for one elsewhere.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: filterd
    static_configs:
      - targets: ["127.0.0.1:9580"]
