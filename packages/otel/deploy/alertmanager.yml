route:
  receiver: team
  group_by: [alertname, job, spancast_budget_name]
  group_wait: 10s

receivers:
  # Alerts show at http://localhost:9093 and go nowhere else, until you fill in one of these.
  - name: team
    # webhook_configs:
    #   - url: https://example.com/alerts
    # slack_configs:
    #   - api_url: https://hooks.slack.com/services/...
    #     text: '{{ range .Alerts }}{{ .Annotations.summary }} {{ end }}'

inhibit_rules:
  - source_matchers: [alertname="SpancastBudgetSpent"]
    target_matchers: [alertname=~"SpancastBudgetNear|SpancastBudgetBurn"]
    equal: [spancast_budget_name]
