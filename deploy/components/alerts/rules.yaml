apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: kustodian
  namespace: kustodian-system
  labels:
    app.kubernetes.io/name: kustodian
spec:
  groups:
    - name: kustodian-operator
      rules:
        - alert: KustodianDown
          expr: absent(kustodian_leader)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No replica of Kustodian is being scraped.
            action: Run `kubectl -n kustodian-system describe pods`. If they are Ready, check the scrape configuration.
        - alert: KustodianShardDown
          # The expected shards are inferred from the series of the last hour.
          expr: |
            group by (lease) (max_over_time(kustodian_leader[1h]))
              unless group by (lease) (kustodian_leader)
              and on () group(kustodian_leader)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No replica of the shard {{ $labels.lease }} is being scraped.
            action: Describe its pods. If you removed the shard, check that another shard selects its builds.
        - alert: KustodianNoLeader
          expr: max by (lease) (kustodian_leader) == 0
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No replica holds the Lease {{ $labels.lease }}, so nothing is being deployed.
            action: Find the Lease update error in the log; check the API server and the operator's RBAC permissions.
        - alert: KustodianWatchesFailing
          expr: kustodian_watches{state="failing"} > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Kustodian cannot watch some kinds, so it does not detect their drift or health changes.
            action: Find the kind in the log. Check its aggregated API or conversion webhook, and the ClusterRole kustodian-watcher.
        - alert: KustodianApiErrors
          expr: |
            sum without (method, code) (rate(kustodian_api_requests_total{code=~"0|429|5.."}[5m]))
              / sum without (method, code) (rate(kustodian_api_requests_total[5m])) > 0.2
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Over 20% of Kustodian's API requests fail or are throttled.
            action: Check the API server and its admission webhooks; for 429s, the operator's priority level.
        - alert: KustodianInternalErrors
          expr: |
            increase(kustodian_reconciles_total{result="error"}[15m]) > 0
              or increase(kustodian_tracker_reconciles_total{result="error"}[15m]) > 0
          labels: {severity: warning}
          annotations:
            summary: A reconcile failed with an internal error.
            action: Find the entry with level `error` in the log, and report it as a bug.
    # Both leaders may be scraped briefly during a failover, and a failing build may change its reason.
    # Aggregating by build keeps either from resetting the `for` timer.
    - name: kustodian-builds
      rules:
        - alert: KustomizeBuildNotReady
          expr: |
            max by (build_namespace, build) (kustodian_build_ready{reason!="AwaitingApproval"}) == 0
              unless on (build_namespace, build) kustodian_build_suspended == 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The build {{ $labels.build_namespace }}/{{ $labels.build }} is not Ready.
            action: Run `kustodian status -n {{ $labels.build_namespace }} {{ $labels.build }}` and look up the reason in docs/troubleshooting.md.
        - alert: KustomizeBuildAwaitingApproval
          expr: |
            group by (build_namespace, build) (kustodian_build_ready{reason="AwaitingApproval"})
              unless on (build_namespace, build) kustodian_build_suspended == 1
          for: 1h
          labels: {severity: info}
          annotations:
            summary: A plan of {{ $labels.build_namespace }}/{{ $labels.build }} is awaiting approval.
            action: Review it with `kustodian approve -n {{ $labels.build_namespace }} {{ $labels.build }}`, or update the pin.
        - alert: KustomizeBuildBehind
          expr: |
            max by (build_namespace, build) (kustodian_build_behind{reason!~"Pinned|AwaitingStatuses|OutsideWindow"}) == 1
              unless on (build_namespace, build) kustodian_build_suspended == 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The build {{ $labels.build_namespace }}/{{ $labels.build }} cannot move to the head of its ref.
            action: Run `kustodian status -n {{ $labels.build_namespace }} {{ $labels.build }}` and look up the reason in docs/tracking.md.
        - alert: KustomizeBuildHeldBack
          expr: |
            max by (build_namespace, build) (kustodian_build_behind{reason=~"Pinned|AwaitingStatuses"}) == 1
              unless on (build_namespace, build) kustodian_build_suspended == 1
          for: 24h
          labels: {severity: info}
          annotations:
            summary: A manual pin or a missing status has kept {{ $labels.build_namespace }}/{{ $labels.build }} behind its ref for a day.
            action: Run `kustodian status -n {{ $labels.build_namespace }} {{ $labels.build }}`. `kustodian resume` releases a manual pin.
        - alert: KustomizeBuildDrifted
          expr: max by (build_namespace, build) (kustodian_build_drifted_objects) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Objects of {{ $labels.build_namespace }}/{{ $labels.build }} differ from its commit.
            action: "`status.drifted` lists the fields and their field manager. Commit the change, stop that client, or use `spec.ignore`."
        - alert: KustomizeBuildSuspended
          expr: max by (build_namespace, build) (kustodian_build_suspended) == 1
          for: 24h
          labels: {severity: info}
          annotations:
            summary: The build {{ $labels.build_namespace }}/{{ $labels.build }} has been suspended for a day.
            action: Commit any manual changes, then run `kustodian resume -n {{ $labels.build_namespace }} {{ $labels.build }}`.
