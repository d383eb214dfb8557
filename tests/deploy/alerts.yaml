# Cases for `promtool test rules`. Each lists every firing alert, so it also asserts that no other alert fires.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a leader, a standby and a Ready build fire no alert
    interval: 1m
    input_series:
      - {series: 'kustodian_leader{lease="kustodian",instance="a"}', values: 1x90}
      - {series: 'kustodian_leader{lease="kustodian",instance="b"}', values: 0x90}
      - {series: 'kustodian_watches{state="failing"}', values: 0x90}
      - {series: 'kustodian_watches{state="live"}', values: 9x90}
      - {series: 'kustodian_reconciles_total{result="error"}', values: 0x90}
      - {series: 'kustodian_reconciles_total{result="retry"}', values: 0+1x90}
      - {series: 'kustodian_api_requests_total{method="GET",code="404"}', values: 0+50x90}
      - {series: 'kustodian_api_requests_total{method="PATCH",code="429"}', values: 0+1x90}
      - {series: 'kustodian_build_ready{build_namespace="a",build="shop",reason="Succeeded"}', values: 1x90}
      - {series: 'kustodian_build_drifted_objects{build_namespace="a",build="shop"}', values: 0x90}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 90m, exp_samples: []}

  - name: losing every replica fires KustodianDown and no shard alert
    interval: 1m
    input_series:
      - {series: 'kustodian_leader{lease="kustodian"}', values: 1x10 stale}
    promql_expr_test:
      - expr: &firing count by (alertname, lease, build) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 17m
        exp_samples: [{labels: '{alertname="KustodianDown"}', value: 1}]

  - name: losing one of two shards fires an alert for that shard
    interval: 1m
    input_series:
      - {series: 'kustodian_leader{lease="kustodian-one"}', values: 1x90}
      - {series: 'kustodian_leader{lease="kustodian-two"}', values: 1x10 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 17m
        exp_samples: [{labels: '{alertname="KustodianShardDown",lease="kustodian-two"}', value: 1}]
      - {expr: *firing, eval_time: 80m, exp_samples: []}

  - name: a failover fires no alert, and a Lease without a holder does
    interval: 1m
    input_series:
      - {series: 'kustodian_leader{lease="kustodian",instance="a"}', values: 1x4 0x25}
      - {series: 'kustodian_leader{lease="kustodian",instance="b"}', values: 0x5 1x9 0x14}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - expr: *firing
        eval_time: 19m
        exp_samples: [{labels: '{alertname="KustodianNoLeader",lease="kustodian"}', value: 1}]

  - name: watch failures, API errors and an internal error each fire their alert
    interval: 1m
    input_series:
      - {series: 'kustodian_leader{lease="kustodian"}', values: 1x30}
      - {series: 'kustodian_watches{state="failing"}', values: 2x30}
      - {series: 'kustodian_api_requests_total{method="PUT",code="200"}', values: 0+30x30}
      - {series: 'kustodian_api_requests_total{method="PATCH",code="503"}', values: 0+5x30}
      - {series: 'kustodian_api_requests_total{method="GET",code="0"}', values: 0+5x30}
      - {series: 'kustodian_reconciles_total{result="error"}', values: 0x15 1x14}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KustodianWatchesFailing"}', value: 1}
          - {labels: '{alertname="KustodianApiErrors"}', value: 1}
          - {labels: '{alertname="KustodianInternalErrors"}', value: 1}

  - name: a change of reason or leader does not delay KustomizeBuildNotReady
    interval: 1m
    input_series:
      - series: kustodian_build_ready{build_namespace="a",build="shop",reason="Progressing",instance="a"}
        values: 0x7 stale
      - series: kustodian_build_ready{build_namespace="a",build="shop",reason="Unhealthy",instance="b"}
        values: _x8 0x20
    alert_rule_test:
      - {alertname: KustomizeBuildNotReady, eval_time: 14m, exp_alerts: []}
      - alertname: KustomizeBuildNotReady
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, build_namespace: a, build: shop}
            exp_annotations:
              summary: The build a/shop is not Ready.
              action: Run `kustodian status -n a shop` and look up the reason in docs/troubleshooting.md.

  - name: a broken head fires soon, a manual pin after a day, and a closed window never
    interval: 5m
    input_series:
      - {series: 'kustodian_leader{lease="kustodian"}', values: 1x300}
      - {series: 'kustodian_build_behind{build_namespace="a",build="broken",reason="BuildFailed"}', values: 1x300}
      - {series: 'kustodian_build_behind{build_namespace="a",build="pinned",reason="Pinned"}', values: 1x300}
      - {series: 'kustodian_build_behind{build_namespace="a",build="frozen",reason="OutsideWindow"}', values: 1x300}
      - {series: 'kustodian_build_behind{build_namespace="a",build="current",reason="Current"}', values: 0x300}
    promql_expr_test:
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="KustomizeBuildBehind",build="broken"}', value: 1}
      - expr: *firing
        eval_time: 24h5m
        exp_samples:
          - {labels: '{alertname="KustomizeBuildBehind",build="broken"}', value: 1}
          - {labels: '{alertname="KustomizeBuildHeldBack",build="pinned"}', value: 1}

  - name: unapproved, drifted and suspended builds fire their own alerts, not KustomizeBuildNotReady
    interval: 5m
    input_series:
      - {series: 'kustodian_leader{lease="kustodian"}', values: 1x300}
      - {series: 'kustodian_build_ready{build_namespace="a",build="gated",reason="AwaitingApproval"}', values: 0x300}
      - {series: 'kustodian_build_drifted_objects{build_namespace="a",build="edited"}', values: 2x300}
      - {series: 'kustodian_build_ready{build_namespace="a",build="stopped",reason="Unhealthy"}', values: 0x300}
      - {series: 'kustodian_build_suspended{build_namespace="a",build="stopped"}', values: 1x300}
    promql_expr_test:
      - {expr: *firing, eval_time: 25m, exp_samples: []}
      - expr: *firing
        eval_time: 24h5m
        exp_samples:
          - {labels: '{alertname="KustomizeBuildAwaitingApproval",build="gated"}', value: 1}
          - {labels: '{alertname="KustomizeBuildDrifted",build="edited"}', value: 1}
          - {labels: '{alertname="KustomizeBuildSuspended",build="stopped"}', value: 1}
