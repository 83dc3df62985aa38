# None is critical, since jobs run whatever becomes of Slotwise.
groups:
  - name: slotwise
    rules:
      - alert: SlotwiseIsDown
        expr: absent(up{job="slotwise"} == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No replica of Slotwise answers, so Flink places all slots.
          description: Look at the pods and their logs.
      - alert: SlotwiseHasNoPostgres
        expr: min(slotwise_database_up) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Orderings are degraded, and changes are refused.
          description: Check that Postgres runs and has connections to spare.
      - alert: SlotwiseCannotWrite
        expr: max by (kind) (slotwise_database_trouble{kind!="down"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Postgres answers, but takes no writes. The cause is {{ $labels.kind }}.
          description: Run slotwise doctor.
      - alert: SlotwiseDropsDecisions
        expr: sum(increase(slotwise_dropped_decisions_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The records of some decisions are lost.
          description: Run slotwise doctor.
      - alert: SlotwiseSourceIsFailing
        expr: max by (kind) (slotwise_failing_sources) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A source of the kind {{ $labels.kind }} is failing.
          description: Run slotwise doctor.
      - alert: SlotwiseLacksReadings
        expr: sum(slotwise_nodes{state="unknown"}) / sum(slotwise_nodes) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of the nodes have no valid reading.
          description: Check Metrics-Server or node_exporter.
      - alert: SlotwiseIsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(slotwise_ordering_duration_seconds_bucket[10m]))) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Orderings take over half of the hook's default deadline.
          description: Give the service and Postgres more CPU, or raise slotwise.deadline.
      - alert: SlotwiseHookIsSilent
        expr: max(slotwise_hooks{state="silent"}) > max(slotwise_hooks{state="silent"} offset 1h)
        for: 10m
        labels: {severity: info}
        annotations:
          summary: A hook has stopped calling within the last hour.
          description: slotwise clusters says which.
      - alert: SlotwiseMoveFailed
        expr: max(slotwise_recent_moves{state="failed"}) > 0
        labels: {severity: warning}
        annotations:
          summary: A job was not seen at work after its move.
          description: slotwise moves says which. Look at that job in Flink.
      - alert: SlotwiseLoanLasts
        expr: max(slotwise_longest_loan_seconds) > 3600
        labels: {severity: info}
        annotations:
          summary: A job has needed lent CPU for over an hour.
          description: slotwise report says which, and what size to give it.
