# Prometheus rules, with a runbook entry for each. The chart narrows every `job!=""` to its own release.
groups:
  - name: qrelay
    rules:
      - alert: QrelayAbsent
        expr: absent(qrelay_capture_active{job!=""}) and absent(qrelay_apply_active{job!=""})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No capture or apply is being scraped, so no other alert can be trusted.
          runbook_url: docs/monitoring.md#qrelayabsent

      # These two look back a day, to know of a service whose every process is gone.
      - alert: QrelayCaptureDown
        expr: |
          group by (namespace, source) (last_over_time(qrelay_capture_active{job!=""}[1d]))
            unless on (namespace, source) qrelay_capture_active{job!=""} == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Nothing is capturing from {{ $labels.source }}, so its log is piling up.
          runbook_url: docs/monitoring.md#qrelaycapturedown

      - alert: QrelayApplyDown
        expr: |
          group by (namespace, map) (last_over_time(qrelay_apply_active{job!=""}[1d]))
            unless on (namespace, map) qrelay_apply_active{job!=""} == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Nothing is applying {{ $labels.map }}.
          runbook_url: docs/monitoring.md#qrelayapplydown

      - alert: QrelayRetainedLogHigh
        expr: |
          max by (namespace, source) (qrelay_capture_retained_log_bytes{job!=""})
            > max by (namespace, source) (qrelay_capture_retained_log_warning_bytes{job!=""})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.source }} is keeping {{ $value | humanize1024 }}B of log for capture."
          runbook_url: docs/monitoring.md#qrelayretainedloghigh

      - alert: QrelayQueueStopped
        expr: min by (namespace, map) (qrelay_apply_queue_running{job!=""}) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.map }} is stopped."
          runbook_url: docs/monitoring.md#qrelayqueuestopped

      - alert: QrelayOutOfSync
        expr: max by (namespace, map) (qrelay_capture_subscriptions_out_of_sync{job!=""}) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.map }} has tables whose changes are not all in the log: {{ $value }}."
          runbook_url: docs/monitoring.md#qrelayoutofsync

      - alert: QrelayQueueHeldUp
        expr: max by (namespace, map) (qrelay_capture_queue_held_up{job!=""}) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The destination of {{ $labels.map }} is not taking messages.
          runbook_url: docs/monitoring.md#qrelayqueueheldup

      - alert: QrelayLagHigh
        expr: |
          time() - max by (namespace, map) (qrelay_apply_last_commit_timestamp_seconds{job!=""}) > 300
            unless on (namespace, map) qrelay_apply_queue_running{job!=""} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.map }} is {{ $value | humanizeDuration }} behind."
          runbook_url: docs/monitoring.md#qrelaylaghigh

      - alert: QrelayBacklogGrowing
        expr: |
          max by (namespace, map) (qrelay_capture_queue_depth{job!=""}) > 100000
            and max by (namespace, map) (deriv(qrelay_capture_queue_depth{job!=""}[10m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The queue of {{ $labels.map }} holds {{ $value | humanize }} messages, and is growing.
          runbook_url: docs/monitoring.md#qrelaybackloggrowing

      - alert: QrelayOpenExceptions
        expr: max by (namespace, map) (qrelay_apply_open_exceptions{job!=""}) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.map }} has changes that were not applied: {{ $value }}."
          runbook_url: docs/monitoring.md#qrelayopenexceptions

      - alert: QrelaySubscriptionStopped
        expr: max by (namespace, map) (qrelay_apply_subscriptions{job!="",state="stopped"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.map }} has stopped tables: {{ $value }}."
          runbook_url: docs/monitoring.md#qrelaysubscriptionstopped

      - alert: QrelayConflictsUnsettled
        expr: max by (namespace, map) (qrelay_conflicts_oldest_unsettled_seconds{job!=""}) > 900
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.map }} has a conflict whose row has gone uncompared for {{ $value | humanizeDuration }}."
          runbook_url: docs/monitoring.md#qrelayconflictsunsettled
