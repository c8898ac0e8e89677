# promtool test rules spancast.rules.test.yml
# Each test has series that must alert, and series beside them that must not.
rule_files: [spancast.rules.yml]
evaluation_interval: 1m

tests:
  - name: a budget near its limit, by the process that saw it last
    interval: 1m
    input_series:
      - { series: 'spancast_budget_used{spancast_budget_name="plan", instance="a"}', values: 0.7 0.85 0 }
      - { series: 'spancast_budget_used{spancast_budget_name="plan", instance="b"}', values: 0.6 0.6 0 }
    alert_rule_test:
      - { alertname: SpancastBudgetNear, eval_time: 0m }
      - alertname: SpancastBudgetNear
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: warning, spancast_budget_name: plan }
            exp_annotations: { summary: The budget plan is 85% spent. }
      - { alertname: SpancastBudgetNear, eval_time: 2m }

  - name: a budget that is spent, until its period ends
    interval: 1m
    input_series:
      - { series: 'spancast_budget_exhausted{spancast_budget_name="plan", instance="a"}', values: 0 1 0 }
      - { series: 'spancast_budget_exhausted{spancast_budget_name="plan", instance="b"}', values: 0 0 0 }
    alert_rule_test:
      - { alertname: SpancastBudgetSpent, eval_time: 0m }
      - alertname: SpancastBudgetSpent
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical, spancast_budget_name: plan }
            exp_annotations: { summary: 'The budget plan is exhausted, and refuses calls.' }
      - { alertname: SpancastBudgetSpent, eval_time: 2m }

  - name: a fast burn, unless the period ends first
    interval: 1m
    input_series:
      - { series: 'spancast_budget_used{spancast_budget_name="fast"}', values: 0+0.005x40 }
      - { series: 'spancast_budget_reset_seconds{spancast_budget_name="fast"}', values: 80000-60x40 }
      - { series: 'spancast_budget_used{spancast_budget_name="no period"}', values: 0+0.005x40 }
      - { series: 'spancast_budget_used{spancast_budget_name="resets soon"}', values: 0+0.005x40 }
      - { series: 'spancast_budget_reset_seconds{spancast_budget_name="resets soon"}', values: 3600-60x40 }
      - { series: 'spancast_budget_used{spancast_budget_name="slow"}', values: 0+0.001x40 }
    alert_rule_test:
      - alertname: SpancastBudgetBurn
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, spancast_budget_name: fast }
            exp_annotations:
              summary: At its present rate, the budget fast runs out within six hours and before its period ends.
          - exp_labels: { severity: warning, spancast_budget_name: no period }
            exp_annotations:
              summary: At its present rate, the budget no period runs out within six hours and before its period ends.

  - name: an hour that costs far more than usual, and more than a dollar
    interval: 5m
    input_series:
      - { series: 'spancast_cost_usd_total{job="spike"}', values: 0+0.1x299 30+1x24 }
      - { series: 'spancast_cost_usd_total{job="steady"}', values: 0+1x324 }
      - { series: 'spancast_cost_usd_total{job="tiny"}', values: 0+0.001x299 0.3+0.01x24 }
    alert_rule_test:
      - alertname: SpancastCostSpike
        eval_time: 26h
        exp_alerts:
          - exp_labels: { severity: warning, job: spike }
            exp_annotations: { summary: 'spike spent 12.00 dollars in an hour, over three times its hourly mean.' }

  - name: a storm of failed requests, or of rejected replies
    interval: 1m
    input_series:
      - { series: 'spancast_calls_total{job="down", spancast_source="live"}', values: 0+10x20 }
      - { series: 'spancast_retries_total{job="down"}', values: 0+20x20 }
      - { series: 'spancast_calls_total{job="wrong", spancast_source="live", spancast_purpose="work"}', values: 0+4x20 }
      - { series: 'spancast_calls_total{job="wrong", spancast_source="live", spancast_purpose="retry"}', values: 0+6x20 }
      - { series: 'spancast_calls_total{job="busy", spancast_source="live"}', values: 0+100x20 }
      - { series: 'spancast_retries_total{job="busy"}', values: 0+5x20 }
      - { series: 'spancast_calls_total{job="idle", spancast_source="live"}', values: 0+1x20 }
      - { series: 'spancast_retries_total{job="idle"}', values: 0+1x20 }
    alert_rule_test:
      - alertname: SpancastRetryStorm
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, job: down }
            exp_annotations: { summary: down retries or redoes 2.0 times for each model call. }
          - exp_labels: { severity: warning, job: wrong }
            exp_annotations: { summary: wrong retries or redoes 0.6 times for each model call. }

  - name: runs that fail or degrade, where cancelled ones do not count
    interval: 1m
    input_series:
      - { series: 'spancast_runs_total{job="app", gen_ai_agent_name="desk", spancast_outcome="ok"}', values: 0+3x30 }
      - { series: 'spancast_runs_total{job="app", gen_ai_agent_name="desk", spancast_outcome="failed"}', values: 0+2x30 }
      - { series: 'spancast_runs_total{job="app", gen_ai_agent_name="desk", spancast_outcome="degraded"}', values: 0+5x30 }
      - { series: 'spancast_runs_total{job="app", gen_ai_agent_name="desk", spancast_outcome="cancelled"}', values: 0+90x30 }
      - { series: 'spancast_runs_total{job="app", gen_ai_agent_name="fine", spancast_outcome="ok"}', values: 0+99x30 }
      - { series: 'spancast_runs_total{job="app", gen_ai_agent_name="fine", spancast_outcome="failed"}', values: 0+1x30 }
      - { series: 'spancast_runs_total{job="app", gen_ai_agent_name="rare", spancast_outcome="failed"}', values: 0+0x12 1+0x18 }
    alert_rule_test:
      - alertname: SpancastRunsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, job: app, gen_ai_agent_name: desk }
            exp_annotations: { summary: 20% of the runs of desk fail. }
      - alertname: SpancastRunsDegraded
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, job: app, gen_ai_agent_name: desk }
            exp_annotations: { summary: 50% of the runs of desk end in a fallback result. }

  - name: lost spans
    interval: 1m
    input_series:
      - { series: 'spancast_spans_dropped_total{job="app", reason="queue_full"}', values: 0 0 7+0x20 }
      - { series: 'spancast_spans_dropped_total{job="app", reason="rejected"}', values: 0+0x22 }
    alert_rule_test:
      - alertname: SpancastSpansDropped
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: warning, job: app, reason: queue_full }
            exp_annotations: { summary: 'app loses spans: queue_full.' }
      - { alertname: SpancastSpansDropped, eval_time: 20m }
