# Prometheus alerts for ringcache. They assume no job name. Every router reports the whole cluster, so its series are
# merged by cluster_id; where there is no namespace label, grouping by it does nothing.
groups:
  - name: ringcache-cluster
    rules:
      - alert: RingcacheShardDown
        expr: max by (namespace, cluster_id, shard) (ringcache_cluster_shard_served) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Shard {{ $labels.shard }} is not served. Run ringcache status to see what it waits for.

      - alert: RingcacheRouterCutOff
        expr: >-
          count by (namespace, job, instance) (ringcache_cluster_shard_served == 0
            and on (namespace, cluster_id, shard) ringcache_cluster_shard_served == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Router {{ $labels.instance }} cannot reach shards that other routers can. Check its network.

      - alert: RingcacheShardLacksCopies
        expr: >-
          0 < max by (namespace, cluster_id, shard) (ringcache_cluster_shard_copies_in_sync)
            < on (namespace, cluster_id) group_left max by (namespace, cluster_id) (ringcache_cluster_desired_copies)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Shard {{ $labels.shard }} has only {{ $value }} of its copies in sync. Restart or add a node.

      - alert: RingcacheNodeDown
        expr: max by (namespace, cluster_id, node_id) (ringcache_cluster_node_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node_id }} reports to no router. Restart it, or run ringcache forget.

      - alert: RingcacheMapStoreDown
        expr: ringcache_cluster_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Router {{ $labels.instance }} cannot store the map, so it cannot fail over. Check etcd or its disk.

      - alert: RingcacheMoveStalled
        expr: >-
          max by (namespace, cluster_id) (ringcache_cluster_slots_to_move > 0
            and changes(ringcache_cluster_slots_to_move[5m]) == 0)
        for: 25m
        labels: {severity: warning}
        annotations:
          summary: No slot has moved for half an hour, with {{ $value }} to go. The routers' logs say why.

      - alert: RingcachePrimaryFlapping
        expr: max by (namespace, cluster_id, shard) (changes(ringcache_cluster_shard_term[30m])) > 4
        labels: {severity: warning}
        annotations:
          summary: Shard {{ $labels.shard }} has changed its primary {{ $value }} times in half an hour.

      - alert: RingcacheDiskFailed
        expr: >-
          max by (namespace, cluster_id, node_id) (ringcache_cluster_node_disk_failed) == 1
            or (ringcache_disk_failed == 1 unless on (job, instance) ringcache_node_info)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Node {{ or $labels.node_id $labels.instance }} cannot write its log, and refuses writes.

      - alert: RingcacheDiskStalled
        expr: >-
          max by (namespace, cluster_id, node_id) (ringcache_cluster_node_disk_stalled) == 1
            or (ringcache_disk_stalled == 1 unless on (job, instance) ringcache_node_info)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Node {{ or $labels.node_id $labels.instance }} waits for a disk that does not answer.

      - alert: RingcacheSyncLate
        expr: >-
          max by (namespace, cluster_id, node_id) (ringcache_cluster_node_sync_late) == 1
            or (ringcache_sync_late == 1 unless on (job, instance) ringcache_node_info)
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Node {{ or $labels.node_id $labels.instance }} cannot sync its log in time.

      - alert: RingcacheScriptStuck
        expr: >-
          max by (namespace, cluster_id, node_id) (ringcache_cluster_node_script_unkillable) == 1
            or (ringcache_script_unkillable == 1 unless on (job, instance) ringcache_node_info)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Node {{ or $labels.node_id $labels.instance }} is stuck in a script. See ringcache failover.

      - alert: RingcacheScriptBusy
        expr: >-
          max by (namespace, cluster_id, node_id) (ringcache_cluster_node_script_busy) == 1
            or (ringcache_script_busy == 1 unless on (job, instance) ringcache_node_info)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Node {{ or $labels.node_id $labels.instance }} is stuck in a script. Send SCRIPT KILL.

      - alert: RingcacheNodeFull
        expr: >-
          max by (namespace, cluster_id, node_id) (ringcache_cluster_node_out_of_memory) == 1
            or (ringcache_out_of_memory == 1 unless on (job, instance) ringcache_node_info)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Node {{ or $labels.node_id $labels.instance }} is full, and refuses writes.

  - name: ringcache-processes
    rules:
      - alert: RingcacheScrapeFailing
        expr: up == 0 and on (job, instance) last_over_time(ringcache_build_info[1d])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} no longer gives its metrics."

      - alert: RingcacheNotReady
        expr: ringcache_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not ready. Its /readyz says why."

      - alert: RingcacheSnapshotFailed
        expr: ringcache_snapshot_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not write a snapshot, so its log keeps growing."

      # A cache that is full and evicts is at work. Only a refused write is a fault.
      - alert: RingcacheOutOfMemory
        expr: sum by (namespace, job) (rate(ringcache_error_replies_total{code="OOM"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Writes are refused for lack of memory. Raise maxmemory, add shards, or give keys a TTL.

      - alert: RingcacheSlowCommands
        expr: >-
          histogram_quantile(0.99, sum by (namespace, job, kind, le) (
            rate(ringcache_command_duration_seconds_bucket{kind=~"read|write"}[5m]))) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of {{ $labels.kind }} commands take more than 50 ms. See SLOWLOG and ringcache top.

      - alert: RingcacheClientsNearLimit
        expr: ringcache_clients_connected / ringcache_clients_limit > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of the clients that maxclients allows."
