rule_files: [alerts.yaml]
tests:
  - name: one of two replicas loses Postgres, and then half of the nodes lose their readings
    interval: 1m
    input_series:
      - {series: 'slotwise_database_up{instance="a"}', values: 1x30}
      - {series: 'slotwise_database_up{instance="b"}', values: 1x4 0x25}
      - {series: 'slotwise_nodes{state="open"}', values: 10x9 5x20}
      - {series: 'slotwise_nodes{state="unknown"}', values: 0x9 5x20}
    alert_rule_test:
      - alertname: SlotwiseHasNoPostgres
        eval_time: 6m
      - alertname: SlotwiseHasNoPostgres
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Orderings are degraded, and changes are refused.
              description: Check that Postgres runs and has connections to spare.
      - alertname: SlotwiseLacksReadings
        eval_time: 15m
      - alertname: SlotwiseLacksReadings
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over a fifth of the nodes have no valid reading.
              description: Check Metrics-Server or node_exporter.
  - name: Postgres turns read-only
    interval: 1m
    input_series:
      - {series: 'slotwise_database_trouble{kind="read-only"}', values: 0x4 1x10}
      - {series: 'slotwise_database_trouble{kind="full"}', values: 0x15}
    alert_rule_test:
      - alertname: SlotwiseCannotWrite
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, kind: read-only}
            exp_annotations:
              summary: Postgres answers, but takes no writes. The cause is read-only.
              description: Run slotwise doctor.
  - name: a loan lasts
    interval: 1m
    input_series:
      - {series: slotwise_longest_loan_seconds, values: 0+60x70}
    alert_rule_test:
      - alertname: SlotwiseLoanLasts
        eval_time: 50m
      - alertname: SlotwiseLoanLasts
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: A job has needed lent CPU for over an hour.
              description: slotwise report says which, and what size to give it.
