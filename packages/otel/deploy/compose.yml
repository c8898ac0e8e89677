# A local stack for Spancast. Send to it with startTelemetry({ endpoint: 'http://localhost:4318' }).
# Every port is bound to this machine alone, since nothing here asks for a password.
name: spancast

services:
  collector:
    image: otel/opentelemetry-collector-contrib:0.123.0
    command: [--config=/etc/spancast/collector.yml]
    volumes: [./collector.yml:/etc/spancast/collector.yml:ro]
    ports: ['127.0.0.1:4318:4318']
    depends_on: [jaeger, tempo]

  jaeger:
    image: jaegertracing/all-in-one:1.68.0
    command: [--memory.max-traces=50000, --collector.otlp.http.host-port=:4318]
    ports: ['127.0.0.1:16686:16686']

  tempo:
    image: grafana/tempo:2.7.2
    command: [-config.file=/etc/spancast/tempo.yml]
    volumes: [./tempo.yml:/etc/spancast/tempo.yml:ro, tempo:/var/tempo]
    ports: ['127.0.0.1:3200:3200']

  prometheus:
    image: prom/prometheus:v3.3.0
    volumes: [./prometheus:/etc/prometheus:ro, prometheus:/prometheus]
    ports: ['127.0.0.1:9090:9090']
    depends_on: [collector, alertmanager]

  alertmanager:
    image: prom/alertmanager:v0.28.1
    volumes: [./alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro]
    ports: ['127.0.0.1:9093:9093']

  grafana:
    image: grafana/grafana:11.6.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: 'true'
      GF_AUTH_ANONYMOUS_ORG_ROLE: Editor
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/spancast/dashboards/spancast.json
      GF_ANALYTICS_REPORTING_ENABLED: 'false'
      GF_ANALYTICS_CHECK_FOR_UPDATES: 'false'
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: 'false'
      GF_NEWS_NEWS_FEED_ENABLED: 'false'
      GF_PLUGINS_PREINSTALL_DISABLED: 'true'
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/spancast/dashboards:ro
    ports: ['127.0.0.1:3000:3000']
    depends_on: [prometheus, tempo, jaeger]

volumes:
  prometheus:
  tempo:
