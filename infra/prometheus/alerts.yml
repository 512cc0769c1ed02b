# The business figures come from the database, so every process reports the same ones. `max` folds the copies.
groups:
  - name: bunkerflow
    rules:
      - alert: BunkerFlowProcessDown
        expr: up{job=~"bunkerflow.*"} == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: BunkerFlowDatabaseDown
        expr: min(bunkerflow_database_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The database is unreachable. Pushes get 503, and every worker waits.

      - alert: BunkerFlowOutboxBacklog
        expr: max by (destination) (bunkerflow_outbox_age_seconds) > 300
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Messages for {{ $labels.destination }} have waited {{ $value | humanizeDuration }} to be published."

      # The outbox is empty while the bus holds what no one receives.
      - alert: BunkerFlowLandingStalled
        expr: >
          sum(max by (channel) (increase(bunkerflow_records_total{outcome="accepted"}[10m]))) > 0
          and max(delta(bunkerflow_landed_events[10m])) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Trades are being accepted, but none reaches the query store.

      - alert: BunkerFlowLakeLag
        expr: max(bunkerflow_lake_lag_seconds) > 120
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Landed events have waited {{ $value | humanizeDuration }} for the lake."

      - alert: BunkerFlowLakeStopped
        expr: max(bunkerflow_lake_stopped) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The lake holds events that this database does not account for. Writing has stopped."

      - alert: BunkerFlowSealLag
        expr: max(bunkerflow_seal_lag_seconds) > 120
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Events or acts have waited {{ $value | humanizeDuration }} for the audit log."

      - alert: BunkerFlowSealStopped
        expr: max(bunkerflow_seal_stopped) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The audit log does not extend its last checkpoint, or its key is missing. Sealing has stopped."

      - alert: BunkerFlowKafkaLag
        expr: max by (group, topic) (bunkerflow_kafka_lag) > 10000
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.group }} is {{ $value }} messages behind on {{ $labels.topic }}."

      # The lag is measured by the consumer, so it stands still when there is none.
      - alert: BunkerFlowKafkaUnread
        expr: time() - max by (group, topic) (bunkerflow_kafka_lag_measured_timestamp_seconds) > 120
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "No consumer of {{ $labels.group }} is reading {{ $labels.topic }}."

      - alert: BunkerFlowKafkaGap
        expr: max(bunkerflow_kafka_gaps_unacknowledged) > 0
        labels: { severity: critical }
        annotations:
          summary: "Kafka dropped messages before they were read. See `bunkerflow gaps list`."

      - alert: BunkerFlowDeadLetters
        expr: max(bunkerflow_dead_letters_open) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Dead letters waiting for an operator: {{ $value }}."

      - alert: BunkerFlowSourceSilent
        expr: >
          time() - max by (source) (bunkerflow_source_last_success_timestamp_seconds)
          > max by (source) (bunkerflow_source_stale_after_seconds)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.source }} has been silent for longer than its stale_after_seconds."

      - alert: BunkerFlowPullFailing
        expr: max by (source) (bunkerflow_source_pull_failing) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Pulls of {{ $labels.source }} do not finish."

      - alert: BunkerFlowDiscrepancies
        expr: max(bunkerflow_reconcile_discrepancies) > 0
        labels: { severity: critical }
        annotations:
          summary: "Events found missing, doubled or different: {{ $value }}. Run bunkerflow reconcile."

      # It runs every hour, in the Celery worker.
      - alert: BunkerFlowNotReconciled
        expr: time() - max(bunkerflow_reconcile_last_run_timestamp_seconds) > 3 * 3600
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The stores have not been compared for three hours.

      - alert: BunkerFlowCarrierUnreachable
        expr: max(bunkerflow_carrier_circuit_open) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The carrier keeps failing, so no order is dispatched.

      - alert: BunkerFlowUndosFailing
        expr: max(bunkerflow_order_undos_failing) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Bookings or payments that could not be undone: {{ $value }}."

      - alert: BunkerFlowRegionSilent
        expr: max by (peer) (bunkerflow_region_peer_silent_seconds) > 300
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "The region {{ $labels.peer }} has not been heard for five minutes."

      - alert: BunkerFlowRegionStopped
        expr: max(bunkerflow_region_stopped) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: This region sells nothing, being restored from a backup or displaced by a copy.
