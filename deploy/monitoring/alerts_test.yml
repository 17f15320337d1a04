# promtool test rules alerts_test.yml
# Each case has a series that must fire and one that must not, and a time at which it is too early.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a shard is down only if no router reaches it
    interval: 1m
    input_series:
      - {series: 'ringcache_cluster_shard_served{cluster_id="c", instance="r1", shard="1"}', values: 1 0x5}
      - {series: 'ringcache_cluster_shard_served{cluster_id="c", instance="r2", shard="1"}', values: 1 0x5}
      - {series: 'ringcache_cluster_shard_served{cluster_id="c", instance="r1", shard="2"}', values: 1x6}
      - {series: 'ringcache_cluster_shard_served{cluster_id="c", instance="r2", shard="2"}', values: 1 0x5}
    alert_rule_test:
      - {alertname: RingcacheShardDown, eval_time: 1m}
      - alertname: RingcacheShardDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, cluster_id: c, shard: "1"}
            exp_annotations:
              summary: Shard 1 is not served. Run ringcache status to see what it waits for.
      - {alertname: RingcacheRouterCutOff, eval_time: 1m}
      - alertname: RingcacheRouterCutOff
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: r2}
            exp_annotations:
              summary: Router r2 cannot reach shards that other routers can. Check its network.

  - name: a shard with some copies but not all
    interval: 1m
    input_series:
      - {series: 'ringcache_cluster_desired_copies{cluster_id="c", instance="r1"}', values: 2x9}
      - {series: 'ringcache_cluster_desired_copies{cluster_id="c", instance="r2"}', values: 2x9}
      - {series: 'ringcache_cluster_shard_copies_in_sync{cluster_id="c", shard="1"}', values: 1x9}
      - {series: 'ringcache_cluster_shard_copies_in_sync{cluster_id="c", shard="2"}', values: 2x9}
      - {series: 'ringcache_cluster_shard_copies_in_sync{cluster_id="c", shard="3"}', values: 0x9}
    alert_rule_test:
      - {alertname: RingcacheShardLacksCopies, eval_time: 4m}
      - alertname: RingcacheShardLacksCopies
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, cluster_id: c, shard: "1"}
            exp_annotations:
              summary: Shard 1 has only 1 of its copies in sync. Restart or add a node.

  - name: a node that is down stays so when its role changes
    interval: 1m
    input_series:
      - {series: 'ringcache_cluster_node_up{cluster_id="c", node_id="a", role="primary"}', values: 0 0 stale}
      - {series: 'ringcache_cluster_node_up{cluster_id="c", node_id="a", role="replica"}', values: _ _ 0x7}
      - {series: 'ringcache_cluster_node_up{cluster_id="c", node_id="b", role="primary"}', values: 1x9}
    alert_rule_test:
      - {alertname: RingcacheNodeDown, eval_time: 4m}
      - alertname: RingcacheNodeDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, cluster_id: c, node_id: a}
            exp_annotations:
              summary: Node a reports to no router. Restart it, or run ringcache forget.

  - name: one router without the store
    interval: 1m
    input_series:
      - {series: 'ringcache_cluster_store_up{instance="r1"}', values: 1 0x5}
      - {series: 'ringcache_cluster_store_up{instance="r2"}', values: 1x6}
    alert_rule_test:
      - {alertname: RingcacheMapStoreDown, eval_time: 1m}
      - alertname: RingcacheMapStoreDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: r1}
            exp_annotations:
              summary: Router r1 cannot store the map, so it cannot fail over. Check etcd or its disk.

  - name: a slow move is not a stalled one
    interval: 1m
    input_series:
      - {series: 'ringcache_cluster_slots_to_move{cluster_id="stuck"}', values: 90 70x40}
      - {series: 'ringcache_cluster_slots_to_move{cluster_id="slow"}', values: 90-1x40}
      - {series: 'ringcache_cluster_slots_to_move{cluster_id="idle"}', values: 0x40}
    alert_rule_test:
      - {alertname: RingcacheMoveStalled, eval_time: 28m}
      - alertname: RingcacheMoveStalled
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: warning, cluster_id: stuck}
            exp_annotations:
              summary: No slot has moved for half an hour, with 70 to go. The routers' logs say why.

  - name: a rollout is not flapping
    interval: 1m
    input_series:
      - {series: 'ringcache_cluster_shard_term{cluster_id="c", shard="1"}', values: 1+3x5}
      - {series: 'ringcache_cluster_shard_term{cluster_id="c", shard="2"}', values: 2 8 9x4}
    alert_rule_test:
      - {alertname: RingcachePrimaryFlapping, eval_time: 4m}
      - alertname: RingcachePrimaryFlapping
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, cluster_id: c, shard: "1"}
            exp_annotations:
              summary: Shard 1 has changed its primary 5 times in half an hour.

  - name: a failed disk is reported once, in a cluster or standalone
    interval: 1m
    input_series:
      - {series: 'ringcache_cluster_node_disk_failed{cluster_id="c", node_id="a"}', values: 1x5}
      - {series: 'ringcache_cluster_node_disk_failed{cluster_id="c", node_id="b"}', values: 0x5}
      - {series: 'ringcache_disk_failed{instance="a"}', values: 1x5}
      - {series: 'ringcache_node_info{instance="a"}', values: 1x5}
      - {series: 'ringcache_disk_failed{instance="alone"}', values: 1x5}
    alert_rule_test:
      - {alertname: RingcacheDiskFailed, eval_time: 0m}
      - alertname: RingcacheDiskFailed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, cluster_id: c, node_id: a}
            exp_annotations:
              summary: Node a cannot write its log, and refuses writes.
          - exp_labels: {severity: critical, instance: alone}
            exp_annotations:
              summary: Node alone cannot write its log, and refuses writes.

  - name: disk_stalled is reported for the node that has it
    interval: 1m
    input_series:
      - {series: 'ringcache_cluster_node_disk_stalled{cluster_id="c", node_id="a"}', values: 1x5}
      - {series: 'ringcache_cluster_node_disk_stalled{cluster_id="c", node_id="b"}', values: 0x5}
      - {series: 'ringcache_disk_stalled{instance="alone"}', values: 1x5}
    alert_rule_test:
      - {alertname: RingcacheDiskStalled, eval_time: 0m}
      - alertname: RingcacheDiskStalled
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, cluster_id: c, node_id: a}
            exp_annotations: {summary: "Node a waits for a disk that does not answer."}
          - exp_labels: {severity: critical, instance: alone}
            exp_annotations: {summary: "Node alone waits for a disk that does not answer."}

  - name: sync_late is reported for the node that has it
    interval: 1m
    input_series:
      - {series: 'ringcache_cluster_node_sync_late{cluster_id="c", node_id="a"}', values: 1x5}
      - {series: 'ringcache_cluster_node_sync_late{cluster_id="c", node_id="b"}', values: 0x5}
      - {series: 'ringcache_sync_late{instance="alone"}', values: 1x5}
    alert_rule_test:
      - {alertname: RingcacheSyncLate, eval_time: 0m}
      - alertname: RingcacheSyncLate
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, cluster_id: c, node_id: a}
            exp_annotations: {summary: "Node a cannot sync its log in time."}
          - exp_labels: {severity: warning, instance: alone}
            exp_annotations: {summary: "Node alone cannot sync its log in time."}

  - name: script_unkillable is reported for the node that has it
    interval: 1m
    input_series:
      - {series: 'ringcache_cluster_node_script_unkillable{cluster_id="c", node_id="a"}', values: 1x5}
      - {series: 'ringcache_cluster_node_script_unkillable{cluster_id="c", node_id="b"}', values: 0x5}
      - {series: 'ringcache_script_unkillable{instance="alone"}', values: 1x5}
    alert_rule_test:
      - {alertname: RingcacheScriptStuck, eval_time: 0m}
      - alertname: RingcacheScriptStuck
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, cluster_id: c, node_id: a}
            exp_annotations: {summary: "Node a is stuck in a script. See ringcache failover."}
          - exp_labels: {severity: critical, instance: alone}
            exp_annotations: {summary: "Node alone is stuck in a script. See ringcache failover."}

  - name: script_busy is reported for the node that has it
    interval: 1m
    input_series:
      - {series: 'ringcache_cluster_node_script_busy{cluster_id="c", node_id="a"}', values: 1x5}
      - {series: 'ringcache_cluster_node_script_busy{cluster_id="c", node_id="b"}', values: 0x5}
      - {series: 'ringcache_script_busy{instance="alone"}', values: 1x5}
    alert_rule_test:
      - {alertname: RingcacheScriptBusy, eval_time: 0m}
      - alertname: RingcacheScriptBusy
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, cluster_id: c, node_id: a}
            exp_annotations: {summary: "Node a is stuck in a script. Send SCRIPT KILL."}
          - exp_labels: {severity: critical, instance: alone}
            exp_annotations: {summary: "Node alone is stuck in a script. Send SCRIPT KILL."}

  - name: out_of_memory is reported for the node that has it
    interval: 1m
    input_series:
      - {series: 'ringcache_cluster_node_out_of_memory{cluster_id="c", node_id="a"}', values: 1x5}
      - {series: 'ringcache_cluster_node_out_of_memory{cluster_id="c", node_id="b"}', values: 0x5}
      - {series: 'ringcache_out_of_memory{instance="alone"}', values: 1x5}
    alert_rule_test:
      - {alertname: RingcacheNodeFull, eval_time: 0m}
      - alertname: RingcacheNodeFull
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, cluster_id: c, node_id: a}
            exp_annotations: {summary: "Node a is full, and refuses writes."}
          - exp_labels: {severity: critical, instance: alone}
            exp_annotations: {summary: "Node alone is full, and refuses writes."}

  - name: another program's target is not ours
    interval: 1m
    input_series:
      - {series: 'ringcache_build_info{instance="a"}', values: 1 stale}
      - {series: 'up{instance="a"}', values: 1 0x20}
      - {series: 'up{instance="other"}', values: 1 0x20}
    alert_rule_test:
      - {alertname: RingcacheScrapeFailing, eval_time: 5m}
      - alertname: RingcacheScrapeFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a no longer gives its metrics.

  - name: states of one process
    interval: 1m
    input_series:
      - {series: 'ringcache_ready{instance="a"}', values: 0x20}
      - {series: 'ringcache_ready{instance="b"}', values: 0x9 1x10}
      - {series: 'ringcache_snapshot_failed{instance="a"}', values: 1x9}
      - {series: 'ringcache_snapshot_failed{instance="b"}', values: 0x9}
      - {series: 'ringcache_clients_connected{instance="a"}', values: 95x9}
      - {series: 'ringcache_clients_connected{instance="b"}', values: 80x9}
      - {series: 'ringcache_clients_limit{instance="a"}', values: 100x9}
      - {series: 'ringcache_clients_limit{instance="b"}', values: 100x9}
    alert_rule_test:
      - {alertname: RingcacheNotReady, eval_time: 14m}
      - alertname: RingcacheNotReady
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a is not ready. Its /readyz says why.
      - {alertname: RingcacheSnapshotFailed, eval_time: 4m}
      - alertname: RingcacheSnapshotFailed
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a could not write a snapshot, so its log keeps growing.
      - {alertname: RingcacheClientsNearLimit, eval_time: 4m}
      - alertname: RingcacheClientsNearLimit
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a has 95% of the clients that maxclients allows.

  - name: one refused write
    interval: 1m
    input_series:
      - {series: 'ringcache_error_replies_total{job="a", code="OOM"}', values: 0x3 1x3}
      - {series: 'ringcache_error_replies_total{job="b", code="ERR"}', values: 0+9x7}
    alert_rule_test:
      - {alertname: RingcacheOutOfMemory, eval_time: 3m}
      - alertname: RingcacheOutOfMemory
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: a}
            exp_annotations:
              summary: Writes are refused for lack of memory. Raise maxmemory, add shards, or give keys a TTL.

  - name: slow writes, quick reads, and scripts that may take their time
    interval: 1m
    input_series:
      - {series: 'ringcache_command_duration_seconds_bucket{kind="write", le="0.05"}', values: 0+950x15}
      - {series: 'ringcache_command_duration_seconds_bucket{kind="write", le="0.1"}', values: 0+1000x15}
      - {series: 'ringcache_command_duration_seconds_bucket{kind="write", le="+Inf"}', values: 0+1000x15}
      - {series: 'ringcache_command_duration_seconds_bucket{kind="read", le="0.05"}', values: 0+995x15}
      - {series: 'ringcache_command_duration_seconds_bucket{kind="read", le="0.1"}', values: 0+1000x15}
      - {series: 'ringcache_command_duration_seconds_bucket{kind="read", le="+Inf"}', values: 0+1000x15}
      - {series: 'ringcache_command_duration_seconds_bucket{kind="script", le="0.05"}', values: 0+0x15}
      - {series: 'ringcache_command_duration_seconds_bucket{kind="script", le="0.1"}', values: 0+1000x15}
      - {series: 'ringcache_command_duration_seconds_bucket{kind="script", le="+Inf"}', values: 0+1000x15}
    alert_rule_test:
      - {alertname: RingcacheSlowCommands, eval_time: 9m}
      - alertname: RingcacheSlowCommands
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, kind: write}
            exp_annotations:
              summary: Over 1% of write commands take more than 50 ms. See SLOWLOG and ringcache top.
