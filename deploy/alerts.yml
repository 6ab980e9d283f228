# Sample Prometheus alerts, for a scrape job named `retinome`. Every API process reports the same
# job, worker and delivery metrics, so the rules take the maximum over the instances.
groups:
  - name: retinome
    rules:
      - alert: RetinomeDown
        expr: up{job="retinome"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} or its database does not respond."

      - alert: RetinomeNoWorker
        expr: max by (lane) (retinome_workers) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No worker is ready for the lane {{ $labels.lane }}. See GET /v1/workers."

      - alert: RetinomeWorkerProcessFailed
        expr: max by (hostname, device) (retinome_worker_processes{status="failed"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.hostname }} fails. Run retinome doctor there."

      - alert: RetinomeMixedWeights
        expr: count by (network) (max by (network, version) (retinome_worker_weights)) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The workers have different weights for {{ $labels.network }}."

      - alert: RetinomeQueueSlow
        # Raise the threshold if cohorts take longer than this.
        expr: max(retinome_oldest_ready_job_seconds{lane="images"}) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An image has waited for over an hour. Add workers.

      - alert: RetinomeDeliveriesOverdue
        expr: >-
          max by (kind) (retinome_overdue_deliveries) > 0
          and max by (kind) (retinome_oldest_pending_delivery_seconds) > 900
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.kind }} delivery is over 15 minutes late. See GET /v1/deliveries."

      - alert: RetinomeServerErrors
        expr: sum(rate(retinome_http_requests_total{status=~"5..", route!="/readyz"}[5m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The API responds with server errors.
