# Alert rules for atp_metrics. Name this file in Prometheus's rule_files.
groups:
  - name: atp
    rules:
      - alert: AtpRedisDown
        expr: atp_redis_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Redis, so its chats get 503"

      - alert: AtpRedisShortOfReplicas
        expr: atp_redis_short_of_replicas == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Redis has fewer replicas than atp_redis asks for, so commands get 503

      - alert: AtpRedisUnsafe
        expr: atp_redis_unsafe == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Redis could lose writes, so commands get 503; atp_status names the fix

      - alert: AtpArchiveFailing
        expr: rate(atp_archive_requests_total{result="error"}[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Requests to the archive fail, so archived chats get 503 and Redis grows

      - alert: AtpAuditLogFailing
        expr: increase(atp_audit_lines_total{result="error"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: The audit log cannot be written, so no tool call is sent

      - alert: AtpRedisFull
        expr: max_over_time(atp_redis_full[5m]) == 1
        labels: {severity: critical}
        annotations:
          summary: Redis is full, so messages get 503; raise maxmemory, or delete chats or users

      - alert: AtpRedisFillingUp
        expr: max by (job) (atp_redis_memory_ratio) > 0.85
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Redis has used {{ $value | humanizePercentage }} of its maxmemory"

      - alert: AtpRedisEvicting
        expr: atp_redis_evicting == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis would evict keys and damage chats; set maxmemory-policy noeviction

      - alert: AtpTurnsFailing
        expr: |
          sum by (job) (rate(atp_turns_total{outcome="failed"}[10m]))
            / sum by (job) (rate(atp_turns_total[10m])) > 0.1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of turns fail"

      - alert: AtpModelFailing
        expr: |
          sum by (job, model) (rate(atp_model_attempts_total{result!~"ok|stopped"}[10m]))
            / sum by (job, model) (rate(atp_model_attempts_total[10m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.model }} fail"

      - alert: AtpModelRefusesUs
        expr: |
          sum by (job, model, result) (increase(atp_model_attempts_total{
            result=~"model_access_denied|model_quota_spent|model_not_found"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} answers {{ $labels.result }}, which no retry mends"

      - alert: AtpModelSlow
        expr: |
          histogram_quantile(0.95, sum by (job, model, le) (
            rate(atp_model_first_token_seconds_bucket[10m]))) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} takes over 30 s to begin one answer in twenty"

      - alert: AtpQueueStuck
        expr: max by (job) (atp_queue_depth) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Turns have waited for slots for 15 minutes without a break

      - alert: AtpWorkersFull
        expr: sum by (job, resource) (atp_account_waiting) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Work waits for {{ $labels.resource }}; add workers, or raise their limits"

      - alert: AtpSourceDown
        expr: min by (job, source) (atp_source_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} fails its checks, so new turns lack its tools"

      - alert: AtpWorkersDying
        expr: sum by (job) (increase(atp_takeovers_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Turns were taken over from workers that died or stalled
