global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [spancast.rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  - job_name: collector
    # Keeps each application's service name as its job.
    honor_labels: true
    static_configs:
      - targets: [collector:8889]
