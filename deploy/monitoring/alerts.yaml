# Prometheus alert rules. They expect the scrape job to be named firstfault.
#
# A counter with labels first appears with its first event, which increase() cannot see. So the rules on rare events
# also fire for a series that is new.
groups:
  - name: firstfault-service
    rules:
      - alert: FirstfaultDown
        expr: up{job="firstfault"} == 0 or absent(up{job="firstfault"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: firstfault cannot be scraped. While it is down, its senders queue or drop their spans.

      - alert: FirstfaultPushingBack
        expr: sum by (instance) (rate(firstfault_refused_requests_total{reason="unavailable"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Senders are being told to retry, and SDKs soon give up. The log says what is full.

      - alert: FirstfaultRefusingRequests
        expr: sum by (instance, reason) (rate(firstfault_refused_requests_total{reason!="unavailable"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Requests keep being refused as {{ $labels.reason }}, which senders do not retry.

      - alert: FirstfaultExportStalled
        expr: max by (instance, destination, signal) (firstfault_queue_age_seconds) > 300
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Some {{ $labels.signal }} have waited over five minutes for {{ $labels.destination }}. The log gives the status.

      - alert: FirstfaultDroppingData
        expr: >
          sum by (instance, destination, reason) (
            increase(firstfault_dropped_items_total{reason!="no_route"}[15m]) > 0
            or (firstfault_dropped_items_total{reason!="no_route"} > 0 unless firstfault_dropped_items_total offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: Data for {{ $labels.destination }} was dropped as {{ $labels.reason }}.

      - alert: FirstfaultEvictingRuns
        expr: increase(firstfault_evicted_traces_total{state="awaiting"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Runs that await their end are being deleted early, and will not be judged whole. Raise disk_budget_mib.

      - alert: FirstfaultJudgingBehind
        expr: firstfault_judge_backlog_traces > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Closed traces are waiting for a worker. Raise workers, or add replicas.

      - alert: FirstfaultJudgingFailed
        expr: >
          increase(firstfault_judge_failures_total[15m]) > 0
          or (firstfault_judge_failures_total > 0 unless firstfault_judge_failures_total offset 15m)
        labels: {severity: warning}
        annotations:
          summary: The analysis of a trace ended in {{ $labels.reason }}, so its verdict is unknown.

      - alert: FirstfaultContractsNotReloaded
        expr: >
          increase(firstfault_contract_reloads_total{result="failed"}[1h]) > 0
          or (firstfault_contract_reloads_total{result="failed"} > 0 unless firstfault_contract_reloads_total offset 1h)
        labels: {severity: warning}
        annotations:
          summary: A change to the contracts was refused. Until it is corrected, the next restart will fail.

      - alert: FirstfaultStoreStalled
        expr: firstfault_store_queue_age_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: Runs have waited over five minutes for the issue store. Spans flow, but nobody is told of new issues.

      - alert: FirstfaultAlertsFailing
        expr: increase(firstfault_alerts_total{result="dropped"}[15m]) > 0 or increase(firstfault_alerts_total{result="retried"}[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: Alerts about issues do not reach {{ $labels.route }}. The log gives its answer.

  - name: firstfault-agents
    rules:  # Set these thresholds from your own traffic.
      - alert: AgentRunsFailing
        expr: >
          (
            sum(increase(firstfault_verdicts_total{verdict="failed"}[15m]))
            + (sum(increase(firstfault_verdict_changes_total{to="failed"}[15m])) or vector(0))
            - (sum(increase(firstfault_verdict_changes_total{from="failed"}[15m])) or vector(0))
          ) / sum(increase(firstfault_verdicts_total[15m])) > 0.1
          and sum(increase(firstfault_verdicts_total[15m])) >= 20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of agent runs fail. Search the traces for firstfault.verdict=failed.

      - alert: AgentCheckBlind
        expr: >
          sum by (contract, check, check_version) (increase(firstfault_check_outcomes_total{outcome="unknown"}[1h]))
          / sum by (contract, check, check_version) (increase(firstfault_check_outcomes_total{outcome!="unmatched"}[1h])) > 0.5
          and sum by (contract, check, check_version) (increase(firstfault_check_outcomes_total{outcome="unknown"}[1h])) >= 20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The check {{ $labels.check }} mostly lacks its evidence. Is content capture off? Try firstfault doctor.
