groups:
  - name: artifact-bloom-alerts
    rules:
      # Whatever its job is called: a target that has had our metrics, and now gives none.
      - alert: ArtifactBloomServerDown
        expr: up == 0 and on (job, instance) last_over_time(artifact_bloom_database_up[7d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot reach the server.
          runbook_url: docs/runbook.md#artifactbloomserverdown
      - alert: ArtifactBloomDatabaseDown
        expr: artifact_bloom_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The server cannot read PostgreSQL.
          runbook_url: docs/runbook.md#artifactbloomdatabasedown
      # Not snapshot_age_seconds, which grows on any catalog that nobody writes to.
      - alert: ArtifactBloomSnapshotStale
        expr: artifact_bloom_snapshot_confirmation_age_seconds > 30
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The database has not confirmed the snapshot.
          runbook_url: docs/runbook.md#artifactbloomsnapshotstale
      - alert: ArtifactBloomLoadsFailing
        expr: increase(artifact_bloom_snapshot_load_failure_count_total[15m]) > 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Scans keep failing.
          runbook_url: docs/runbook.md#artifactbloomloadsfailing
      - alert: ArtifactBloomFilterNearCapacity
        expr: artifact_bloom_inserted_item_count / artifact_bloom_expected_item_count > 0.9
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The filter is nearly full, and no rescan has replaced it.
          runbook_url: docs/runbook.md#artifactbloomfilternearcapacity
      # The count keeps chance from firing it on a quiet catalog.
      - alert: ArtifactBloomRateOverTarget
        expr: |
          catalog:artifact_bloom_observed_fpp:ratio_rate5m
            > on (job) group_left () 2 * max by (job) (artifact_bloom_target_fpp)
          and sum by (job, catalog) (increase(artifact_bloom_false_positive_count_total[5m])) > 50
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The observed false-positive rate is over twice its target.
          runbook_url: docs/runbook.md#artifactbloomrateovertarget
      - alert: ArtifactBloomServingUnfiltered
        expr: artifact_bloom_filter_in_use == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Every read goes to PostgreSQL.
          runbook_url: docs/runbook.md#artifactbloomservingunfiltered
      - alert: ArtifactBloomCatalogDirty
        expr: artifact_bloom_attachment_dirty == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: An attached catalog refuses reads until it is reconciled.
          runbook_url: docs/runbook.md#artifactbloomcatalogdirty
      - alert: ArtifactBloomJournalLagging
        expr: |
          artifact_bloom_attachment_journal_lag_seconds > 30
          unless artifact_bloom_attachment_dirty + artifact_bloom_attachment_filling > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Nobody flushes an attached catalog's journal.
          runbook_url: docs/runbook.md#artifactbloomjournallagging
      - alert: ArtifactBloomWritesFailing
        expr: rate(artifact_bloom_write_failure_count_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Writes to a catalog keep failing.
          runbook_url: docs/runbook.md#artifactbloomwritesfailing
      - alert: ArtifactBloomCatalogLocked
        expr: artifact_bloom_lock_held_seconds > 120
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: One transaction has held a catalog's lock for minutes.
          runbook_url: docs/runbook.md#artifactbloomcataloglocked
      - alert: ArtifactBloomLeaseOld
        expr: artifact_bloom_lease_oldest_age_seconds > 6 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A lease has been open for hours, and no collection can finish meanwhile.
          runbook_url: docs/runbook.md#artifactbloomleaseold
      - alert: ArtifactBloomClaimsStuck
        expr: >-
          artifact_bloom_collection_claimed_digests > 0
          and (artifact_bloom_collection_running == 0 or artifact_bloom_collection_claims_held_seconds > 0)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A collector left digests claimed, and uploads of them fail.
          runbook_url: docs/runbook.md#artifactbloomclaimsstuck
      - alert: ArtifactBloomCollectionStopped
        expr: >-
          time() - artifact_bloom_collection_last_success_timestamp_seconds > 49 * 3600
          and (artifact_bloom_collection_last_success_timestamp_seconds > 0 or artifact_bloom_collection_retired_digests > 0)
          and artifact_bloom_collection_running == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No collection has succeeded for two days.
          runbook_url: docs/runbook.md#artifactbloomcollectionstopped
      - alert: ArtifactBloomCollectionRefused
        expr: artifact_bloom_collection_refused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A guard refused the last collection.
          runbook_url: docs/runbook.md#artifactbloomcollectionrefused
      - alert: ArtifactBloomDeleteSlow
        expr: max without (phase) (artifact_bloom_collection_task_age_seconds{phase="deleting"}) > 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A batch of deletes is taking minutes, and uploads of its digests fail meanwhile.
          runbook_url: docs/runbook.md#artifactbloomdeleteslow
      - alert: ArtifactBloomCollectionSlow
        expr: artifact_bloom_collection_run_age_seconds > 6 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A collection has been running for six hours.
          runbook_url: docs/runbook.md#artifactbloomcollectionslow
      - alert: ArtifactBloomBlobsLost
        expr: artifact_bloom_collection_lost_digests > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Blobs that something refers to are gone from the store.
          runbook_url: docs/runbook.md#artifactbloomblobslost
      - alert: ArtifactBloomRestored
        expr: artifact_bloom_collection_restored == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A catalog was restored, and answers no "present" until it is compared with its store.
          runbook_url: docs/runbook.md#artifactbloomrestored
      - alert: ArtifactBloomAuditMismatch
        expr: increase(artifact_bloom_attachment_audit_mismatch_count_total[1h]) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: An attached catalog differed from its table for no known reason.
          runbook_url: docs/runbook.md#artifactbloomauditmismatch
      - alert: ArtifactBloomSyncFailing
        expr: artifact_bloom_sync_failing == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Syncs of a fed catalog fail, or are refused.
          runbook_url: docs/runbook.md#artifactbloomsyncfailing
      - alert: ArtifactBloomSyncOverdue
        expr: |
          time() - artifact_bloom_sync_last_success_timestamp_seconds
            > 2 * artifact_bloom_sync_interval_seconds + 600
          and artifact_bloom_sync_last_success_timestamp_seconds > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A fed catalog has gone without a sync for over two intervals.
          runbook_url: docs/runbook.md#artifactbloomsyncoverdue
      - alert: ArtifactBloomEventsFailing
        expr: rate(artifact_bloom_event_failure_count_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Events of a store cannot be recorded.
          runbook_url: docs/runbook.md#artifactbloomeventsfailing
      - alert: ArtifactBloomEventsLost
        expr: |
          increase(artifact_bloom_sync_drift_added_count_total[1h]) > 10
          and artifact_bloom_event_last_timestamp_seconds > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A sync found uploads that no event had announced.
          runbook_url: docs/runbook.md#artifactbloomeventslost
      - alert: ArtifactBloomEventsRefused
        expr: increase(artifact_bloom_event_refused_count_total[15m]) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A store's events are refused because of their token.
          runbook_url: docs/runbook.md#artifactbloomeventsrefused
      - alert: ArtifactBloomFeedAbandoned
        expr: artifact_bloom_sync_abandoned == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No server syncs a fed catalog any longer.
          runbook_url: docs/runbook.md#artifactbloomfeedabandoned
      - alert: ArtifactBloomCatalogProblems
        expr: artifact_bloom_catalogs_with_problem > 0 and artifact_bloom_catalogs_omitted > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Some catalogs have a problem, and not all catalogs have metrics of their own.
          runbook_url: docs/runbook.md#artifactbloomcatalogproblems
