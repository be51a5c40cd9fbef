# Run with: promtool test rules alerts.test.yml
# In each test the instance "bad" must alert, and the others must not.
rule_files:
  - alerts.yml

tests:
  - name: a target that stays down, not one that restarts
    interval: 1m
    input_series:
      - {series: 'up{job="ncgt", instance="bad"}', values: 1 1 0x10}
      - {series: 'up{job="ncgt", instance="good"}', values: 1 1 1 1 1 0 1x10}
    alert_rule_test:
      - alertname: NcgtDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: ncgt, instance: bad, severity: critical}
            exp_annotations:
              summary: The service cannot be scraped. The end of its log says why it stopped.

  - name: three restarts, not one
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="ncgt", instance="bad"}', values: 1 1 2 2 3 3 4 4}
      - {series: 'process_start_time_seconds{job="ncgt", instance="good"}', values: 1 1 2x6}
    alert_rule_test:
      - alertname: NcgtRestarting
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: ncgt, instance: bad, severity: warning}
            exp_annotations:
              summary: The service keeps restarting. Check its log and its memory limit.

  - name: a source that stays away, not one that blinks
    interval: 1m
    input_series:
      - {series: 'ncgt_source_connected{job="ncgt", instance="bad"}', values: 1 0x10}
      - {series: 'ncgt_source_connected{job="ncgt", instance="good"}', values: 1x6 0x3}
    alert_rule_test:
      - alertname: NcgtSourceUnreachable
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: ncgt, instance: bad, severity: critical}
            exp_annotations:
              summary: The source does not answer, so the communities are going stale.

  - name: waiting messages and no batch, not an idle or a busy service
    interval: 1m
    input_series:
      - {series: 'ncgt_consumer_lag_messages{job="ncgt", instance="bad"}', values: 50x20}
      - {series: 'ncgt_batch_events_count{job="ncgt", instance="bad"}', values: 7x20}
      - {series: 'ncgt_consumer_lag_messages{job="ncgt", instance="idle"}', values: 0x20}
      - {series: 'ncgt_batch_events_count{job="ncgt", instance="idle"}', values: 7x20}
      - {series: 'ncgt_consumer_lag_messages{job="ncgt", instance="busy"}', values: 50x20}
      - {series: 'ncgt_batch_events_count{job="ncgt", instance="busy"}', values: 0+100x20}
    alert_rule_test:
      - alertname: NcgtStalled
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: ncgt, instance: bad, severity: critical}
            exp_annotations:
              summary: Messages are waiting and none is applied.

  - name: a backlog that grows, not one that drains
    interval: 1m
    input_series:
      - {series: 'ncgt_consumer_lag_messages{job="ncgt", instance="bad"}', values: 200000+1000x30}
      - {series: 'ncgt_consumer_lag_messages{job="ncgt", instance="good"}', values: 900000-1000x30}
    alert_rule_test:
      - alertname: NcgtFallingBehind
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: ncgt, instance: bad, severity: warning}
            exp_annotations:
              summary: Messages arrive faster than they are applied. Catch up before retention removes them.

  - name: a new failure, not an old one
    interval: 1m
    input_series:
      - {series: 'ncgt_checkpoint_failures_total{job="ncgt", instance="bad"}', values: 0x25 1x5}
      - {series: 'ncgt_checkpoint_failures_total{job="ncgt", instance="good"}', values: 0 1x30}
    alert_rule_test:
      - alertname: NcgtCheckpointFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: ncgt, instance: bad, severity: critical}
            exp_annotations:
              summary: A checkpoint could not be written. Check the disk of the state folder.

  - name: a problem that lasts, not one that passes
    interval: 1m
    input_series:
      - {series: 'ncgt_problem{job="ncgt", instance="bad", kind="backup"}', values: 0 1x9}
      - {series: 'ncgt_problem{job="ncgt", instance="good", kind="publish"}', values: 0x4 1 0x4}
      - {series: 'ncgt_problem{job="ncgt", instance="good", kind="starting"}', values: 1x10}
    alert_rule_test:
      - alertname: NcgtProblem
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: ncgt, instance: bad, kind: backup, severity: critical}
            exp_annotations:
              summary: The graph is going wrong, or is not being saved or published. The log has the cause.

  - name: a long rebuild, not a short one
    interval: 1m
    input_series:
      - {series: 'ncgt_problem{job="ncgt", instance="bad", kind="adoption"}', values: 1x40}
      - {series: 'ncgt_problem{job="ncgt", instance="good", kind="adoption"}', values: 0x20 1x20}
    alert_rule_test:
      - alertname: NcgtNotReady
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: ncgt, instance: bad, kind: adoption, severity: warning}
            exp_annotations:
              summary: The service is still recovering or rebuilding its graph, and publishes nothing meanwhile.

  - name: a removal overruled lately, not long ago
    interval: 1m
    input_series:
      - {series: 'ncgt_overruled_removals_total{job="ncgt", instance="bad"}', values: 0x25 1x5}
      - {series: 'ncgt_overruled_removals_total{job="ncgt", instance="good"}', values: 0 1x30}
    alert_rule_test:
      - alertname: NcgtRemovalsOverruled
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: ncgt, instance: bad, severity: warning}
            exp_annotations:
              summary: A removal was dated before what it would remove, so a tie stays. Check clocks and keys.

  - name: an hour without a checkpoint, not a few minutes
    interval: 1m
    input_series:
      - {series: 'ncgt_checkpoint_age_seconds{job="ncgt", instance="bad"}', values: 0+60x80}
      - {series: 'ncgt_checkpoint_age_seconds{job="ncgt", instance="good"}', values: 0+60x40 0+60x40}
    alert_rule_test:
      - alertname: NcgtCheckpointStale
        eval_time: 75m
        exp_alerts:
          - exp_labels: {job: ncgt, instance: bad, severity: warning}
            exp_annotations:
              summary: No checkpoint has been written for an hour.

  - name: a feed that is all bad, not a stray message
    interval: 1m
    input_series:
      - {series: 'ncgt_bad_messages_total{job="ncgt", instance="bad", reason="malformed"}', values: 0+50x30}
      - {series: 'ncgt_events_total{job="ncgt", instance="bad", outcome="added"}', values: 9x30}
      - {series: 'ncgt_bad_messages_total{job="ncgt", instance="good", reason="malformed"}', values: 0+1x30}
      - {series: 'ncgt_events_total{job="ncgt", instance="good", outcome="added"}', values: 0+1000x30}
    alert_rule_test:
      - alertname: NcgtBadMessages
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: ncgt, instance: bad, severity: warning}
            exp_annotations:
              summary: Over one message is set aside per hundred events. The dead letters give the causes.

  - name: one slow batch in ten, not one in a thousand
    interval: 1m
    input_series:
      - {series: 'ncgt_batch_duration_seconds_bucket{job="ncgt", instance="bad", le="3.0"}', values: 0+900x30}
      - {series: 'ncgt_batch_duration_seconds_bucket{job="ncgt", instance="bad", le="10.0"}', values: 0+1000x30}
      - {series: 'ncgt_batch_duration_seconds_bucket{job="ncgt", instance="bad", le="+Inf"}', values: 0+1000x30}
      - {series: 'ncgt_batch_duration_seconds_bucket{job="ncgt", instance="good", le="3.0"}', values: 0+999x30}
      - {series: 'ncgt_batch_duration_seconds_bucket{job="ncgt", instance="good", le="10.0"}', values: 0+1000x30}
      - {series: 'ncgt_batch_duration_seconds_bucket{job="ncgt", instance="good", le="+Inf"}', values: 0+1000x30}
    alert_rule_test:
      - alertname: NcgtSlowBatches
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: ncgt, instance: bad, severity: warning}
            exp_annotations:
              summary: One batch in a hundred takes over 3 s, and queries wait for it.

  - name: a fall on a real graph, not on a tiny one
    interval: 1m
    input_series:
      - {series: 'ncgt_modularity{job="ncgt", instance="bad"}', values: 0.7x60 0.4x30}
      - {series: 'ncgt_edges{job="ncgt", instance="bad"}', values: 5000x91}
      - {series: 'ncgt_modularity{job="ncgt", instance="tiny"}', values: 0.7x60 0.4x30}
      - {series: 'ncgt_edges{job="ncgt", instance="tiny"}', values: 20x91}
    alert_rule_test:
      - alertname: NcgtModularityDropped
        eval_time: 85m
        exp_alerts:
          - exp_labels: {job: ncgt, instance: bad, severity: info}
            exp_annotations:
              summary: Modularity is a fifth under its recent mean. The network or its feed has changed.
