# Generated from Spancast's metric names. Copy it, and set the thresholds that suit you.
groups:
  - name: spancast
    rules:
      - alert: SpancastBudgetNear
        expr: max by (spancast_budget_name) (spancast_budget_used) >= 0.8
        labels:
          severity: warning
        annotations:
          summary: The budget {{ $labels.spancast_budget_name }} is {{ $value | humanizePercentage }} spent.
      - alert: SpancastBudgetSpent
        expr: max by (spancast_budget_name) (spancast_budget_exhausted) == 1
        labels:
          severity: critical
        annotations:
          summary: The budget {{ $labels.spancast_budget_name }} is exhausted, and refuses calls.
      - alert: SpancastBudgetBurn
        expr: max by (spancast_budget_name) (spancast_budget_used) + max by (spancast_budget_name) (deriv(spancast_budget_used[30m])) * (clamp_max(max by (spancast_budget_name) (spancast_budget_reset_seconds), 21600) or max by (spancast_budget_name) (spancast_budget_used) * 0 + 21600) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: At its present rate, the budget {{ $labels.spancast_budget_name }} runs out within six hours and before its period ends.
      - alert: SpancastCostSpike
        expr: sum by (job) (increase(spancast_cost_usd_total[1h])) > 3 * sum by (job) (increase(spancast_cost_usd_total[1d] offset 1h)) / 24 and sum by (job) (increase(spancast_cost_usd_total[1h])) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.job }} spent {{ $value | printf "%.2f" }} dollars in an hour, over three times its hourly mean.'
      - alert: SpancastRetryStorm
        expr: ((sum by (job) (increase(spancast_retries_total[5m])) or sum by (job) (increase(spancast_calls_total{spancast_source="live"}[5m])) * 0) + (sum by (job) (increase(spancast_calls_total{spancast_purpose="retry"}[5m])) or sum by (job) (increase(spancast_calls_total{spancast_source="live"}[5m])) * 0)) / sum by (job) (increase(spancast_calls_total{spancast_source="live"}[5m])) > 0.5 and ((sum by (job) (increase(spancast_retries_total[5m])) or sum by (job) (increase(spancast_calls_total{spancast_source="live"}[5m])) * 0) + (sum by (job) (increase(spancast_calls_total{spancast_purpose="retry"}[5m])) or sum by (job) (increase(spancast_calls_total{spancast_source="live"}[5m])) * 0)) >= 10
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.job }} retries or redoes {{ $value | printf "%.1f" }} times for each model call.'
      - alert: SpancastRunsFailing
        expr: sum by (job, gen_ai_agent_name) (increase(spancast_runs_total{spancast_outcome="failed"}[10m])) / sum by (job, gen_ai_agent_name) (increase(spancast_runs_total{spancast_outcome!="cancelled"}[10m])) > 0.1 and sum by (job, gen_ai_agent_name) (increase(spancast_runs_total{spancast_outcome="failed"}[10m])) >= 3
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of the runs of {{ $labels.gen_ai_agent_name }} fail."
      - alert: SpancastRunsDegraded
        expr: sum by (job, gen_ai_agent_name) (increase(spancast_runs_total{spancast_outcome="degraded"}[10m])) / sum by (job, gen_ai_agent_name) (increase(spancast_runs_total{spancast_outcome!="cancelled"}[10m])) > 0.25 and sum by (job, gen_ai_agent_name) (increase(spancast_runs_total{spancast_outcome="degraded"}[10m])) >= 3
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the runs of {{ $labels.gen_ai_agent_name }} end in a fallback result."
      - alert: SpancastSpansDropped
        expr: sum by (job, reason) (increase(spancast_spans_dropped_total[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }} loses spans: {{ $labels.reason }}."
