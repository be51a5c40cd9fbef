groups:
  - name: ncgt
    rules:
      - alert: NcgtDown
        expr: up{job="ncgt"} == 0 or absent(up{job="ncgt"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The service cannot be scraped. The end of its log says why it stopped.

      - alert: NcgtRestarting
        expr: changes(process_start_time_seconds{job="ncgt"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The service keeps restarting. Check its log and its memory limit.

      - alert: NcgtSourceUnreachable
        expr: ncgt_source_connected == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The source does not answer, so the communities are going stale.

      - alert: NcgtStalled
        expr: >
          ncgt_consumer_lag_messages > 0 and rate(ncgt_batch_events_count[5m]) == 0
          and delta(ncgt_consumer_lag_messages[5m]) >= 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Messages are waiting and none is applied.

      - alert: NcgtFallingBehind
        expr: ncgt_consumer_lag_messages > 100000 and deriv(ncgt_consumer_lag_messages[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Messages arrive faster than they are applied. Catch up before retention removes them.

      - alert: NcgtCheckpointFailing
        expr: increase(ncgt_checkpoint_failures_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A checkpoint could not be written. Check the disk of the state folder.

      - alert: NcgtProblem
        expr: ncgt_problem{kind!~"source|starting|adoption"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The graph is going wrong, or is not being saved or published. The log has the cause.

      - alert: NcgtNotReady
        expr: ncgt_problem{kind=~"starting|adoption"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The service is still recovering or rebuilding its graph, and publishes nothing meanwhile.

      - alert: NcgtRemovalsOverruled
        expr: increase(ncgt_overruled_removals_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A removal was dated before what it would remove, so a tie stays. Check clocks and keys.

      - alert: NcgtCheckpointStale
        expr: ncgt_checkpoint_age_seconds > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No checkpoint has been written for an hour.

      - alert: NcgtBadMessages
        expr: >
          sum without (reason) (rate(ncgt_bad_messages_total[10m]))
          > 0.01 * sum without (outcome) (rate(ncgt_events_total[10m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over one message is set aside per hundred events. The dead letters give the causes.

      - alert: NcgtSlowBatches
        expr: histogram_quantile(0.99, rate(ncgt_batch_duration_seconds_bucket[10m])) > 3
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One batch in a hundred takes over 3 s, and queries wait for it.

      - alert: NcgtModularityDropped
        expr: ncgt_modularity < 0.8 * avg_over_time(ncgt_modularity[6h] offset 30m) and ncgt_edges > 1000
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Modularity is a fifth under its recent mean. The network or its feed has changed.
