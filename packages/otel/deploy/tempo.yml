server:
  http_listen_port: 3200

distributor:
  # Otherwise attributes are cut at 2,048 bytes, and a prompt with them. From Tempo 2.8 the name is max_attribute_bytes.
  max_span_attr_byte: 0
  receivers:
    otlp:
      protocols:
        http:
          endpoint: 0.0.0.0:4318

storage:
  trace:
    backend: local
    wal:
      path: /var/tempo/wal
    local:
      path: /var/tempo/blocks

usage_report:
  reporting_enabled: false
