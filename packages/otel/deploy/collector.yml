receivers:
  otlp:
    protocols:
      http:
        # Inside the container. compose.yml publishes it on localhost alone.
        endpoint: 0.0.0.0:4318

processors:
  batch:
    send_batch_max_size: 512
    send_batch_size: 512

exporters:
  otlphttp/jaeger:
    endpoint: http://jaeger:4318
  otlphttp/tempo:
    endpoint: http://tempo:4318
  prometheus:
    endpoint: 0.0.0.0:8889

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [batch]
      exporters: [otlphttp/jaeger, otlphttp/tempo]
    metrics:
      receivers: [otlp]
      processors: [batch]
      exporters: [prometheus]
