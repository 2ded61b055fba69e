# In each test only "bad" must alert, and not before its time.
rule_files:
  - ../../../deploy/prometheus/ratios.rules.yml
  - ../../../deploy/prometheus/alerts.rules.yml
tests:
  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_negative_count_total{catalog="c"}', values: 0+180x10}
      - {series: 'artifact_bloom_maybe_count_total{catalog="c"}', values: 0+480x10}
      - {series: 'artifact_bloom_unfiltered_count_total{catalog="c"}', values: 0+780x10}
      - {series: 'artifact_bloom_false_positive_count_total{catalog="c"}', values: 0+180x10}
    promql_expr_test:
      - expr: round(1000 * catalog:artifact_bloom_negative_bypass:ratio_rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{catalog="c"}', value: 125}]
      - expr: round(1000 * catalog:artifact_bloom_observed_fpp:ratio_rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{catalog="c"}', value: 500}]
      - expr: round(1000 * catalog:artifact_bloom_false_discovery:ratio_rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{catalog="c"}', value: 375}]

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_database_up{instance="good"}', values: 1 0 1x60}
      - {series: 'artifact_bloom_database_up{instance="bad"}', values: 0x60}
    alert_rule_test:
      - {eval_time: 1m, alertname: ArtifactBloomDatabaseDown}
      - eval_time: 5m
        alertname: ArtifactBloomDatabaseDown
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: The server cannot read PostgreSQL.
              runbook_url: docs/runbook.md#artifactbloomdatabasedown

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_snapshot_confirmation_age_seconds{catalog="good"}', values: 0x60}
      - {series: 'artifact_bloom_snapshot_age_seconds{catalog="good"}', values: 0+60x60}
      - {series: 'artifact_bloom_snapshot_confirmation_age_seconds{catalog="bad"}', values: 0+60x60}
    alert_rule_test:
      - {eval_time: 2m, alertname: ArtifactBloomSnapshotStale}
      - eval_time: 5m
        alertname: ArtifactBloomSnapshotStale
        exp_alerts:
          - exp_labels: {catalog: bad, severity: warning}
            exp_annotations:
              summary: The database has not confirmed the snapshot.
              runbook_url: docs/runbook.md#artifactbloomsnapshotstale

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_snapshot_load_failure_count_total{catalog="good"}', values: 0 1x60}
      - {series: 'artifact_bloom_snapshot_load_failure_count_total{catalog="bad"}', values: 0+1x60}
    alert_rule_test:
      - {eval_time: 5m, alertname: ArtifactBloomLoadsFailing}
      - eval_time: 10m
        alertname: ArtifactBloomLoadsFailing
        exp_alerts:
          - exp_labels: {catalog: bad, severity: warning}
            exp_annotations:
              summary: Scans keep failing.
              runbook_url: docs/runbook.md#artifactbloomloadsfailing

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_inserted_item_count{catalog="good"}', values: 75x60}
      - {series: 'artifact_bloom_expected_item_count{catalog="good"}', values: 100x60}
      - {series: 'artifact_bloom_inserted_item_count{catalog="empty"}', values: 0x60}
      - {series: 'artifact_bloom_expected_item_count{catalog="empty"}', values: 0x60}
      - {series: 'artifact_bloom_inserted_item_count{catalog="bad"}', values: 95x60}
      - {series: 'artifact_bloom_expected_item_count{catalog="bad"}', values: 100x60}
    alert_rule_test:
      - {eval_time: 20m, alertname: ArtifactBloomFilterNearCapacity}
      - eval_time: 35m
        alertname: ArtifactBloomFilterNearCapacity
        exp_alerts:
          - exp_labels: {catalog: bad, severity: warning}
            exp_annotations:
              summary: The filter is nearly full, and no rescan has replaced it.
              runbook_url: docs/runbook.md#artifactbloomfilternearcapacity

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_target_fpp', values: 0.001x60}
      - {series: 'artifact_bloom_negative_count_total{catalog="good"}', values: 0+100000x60}
      - {series: 'artifact_bloom_false_positive_count_total{catalog="good"}', values: 0+100x60}
      - {series: 'artifact_bloom_negative_count_total{catalog="quiet"}', values: 0+10x60}
      - {series: 'artifact_bloom_false_positive_count_total{catalog="quiet"}', values: 0+1x60}
      - {series: 'artifact_bloom_negative_count_total{catalog="bad"}', values: 0+100000x60}
      - {series: 'artifact_bloom_false_positive_count_total{catalog="bad"}', values: 0+500x60}
    alert_rule_test:
      - {eval_time: 20m, alertname: ArtifactBloomRateOverTarget}
      - eval_time: 40m
        alertname: ArtifactBloomRateOverTarget
        exp_alerts:
          - exp_labels: {catalog: bad, severity: warning}
            exp_annotations:
              summary: The observed false-positive rate is over twice its target.
              runbook_url: docs/runbook.md#artifactbloomrateovertarget

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_filter_in_use{catalog="good"}', values: 0x10 1x50}
      - {series: 'artifact_bloom_filter_in_use{catalog="bad"}', values: 0x60}
    alert_rule_test:
      - {eval_time: 10m, alertname: ArtifactBloomServingUnfiltered}
      - eval_time: 20m
        alertname: ArtifactBloomServingUnfiltered
        exp_alerts:
          - exp_labels: {catalog: bad, severity: warning}
            exp_annotations:
              summary: Every read goes to PostgreSQL.
              runbook_url: docs/runbook.md#artifactbloomservingunfiltered

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_attachment_dirty{catalog="good"}', values: 1x3 0x50}
      - {series: 'artifact_bloom_attachment_dirty{catalog="bad"}', values: 1x60}
    alert_rule_test:
      - {eval_time: 3m, alertname: ArtifactBloomCatalogDirty}
      - eval_time: 10m
        alertname: ArtifactBloomCatalogDirty
        exp_alerts:
          - exp_labels: {catalog: bad, severity: critical}
            exp_annotations:
              summary: An attached catalog refuses reads until it is reconciled.
              runbook_url: docs/runbook.md#artifactbloomcatalogdirty

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_attachment_journal_lag_seconds{catalog="good"}', values: 0+60x60}
      - {series: 'artifact_bloom_attachment_dirty{catalog="good"}', values: 0x60}
      - {series: 'artifact_bloom_attachment_filling{catalog="good"}', values: 1x60}
      - {series: 'artifact_bloom_attachment_journal_lag_seconds{catalog="bad"}', values: 0+60x60}
      - {series: 'artifact_bloom_attachment_dirty{catalog="bad"}', values: 0x60}
      - {series: 'artifact_bloom_attachment_filling{catalog="bad"}', values: 0x60}
    alert_rule_test:
      - {eval_time: 2m, alertname: ArtifactBloomJournalLagging}
      - eval_time: 5m
        alertname: ArtifactBloomJournalLagging
        exp_alerts:
          - exp_labels: {catalog: bad, severity: critical}
            exp_annotations:
              summary: Nobody flushes an attached catalog's journal.
              runbook_url: docs/runbook.md#artifactbloomjournallagging

  - interval: 1m
    input_series:
      - {series: 'up{job="j",instance="another program"}', values: 0x60}
      - {series: 'up{job="j",instance="good"}', values: 1x60}
      - {series: 'artifact_bloom_database_up{job="j",instance="good"}', values: 1x60}
      - {series: 'up{job="j",instance="bad"}', values: 1 0x60}
      - {series: 'artifact_bloom_database_up{job="j",instance="bad"}', values: 1}
    alert_rule_test:
      - {eval_time: 2m, alertname: ArtifactBloomServerDown}
      - eval_time: 30m
        alertname: ArtifactBloomServerDown
        exp_alerts:
          - exp_labels: {job: j, instance: bad, severity: critical}
            exp_annotations:
              summary: Prometheus cannot reach the server.
              runbook_url: docs/runbook.md#artifactbloomserverdown

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_write_failure_count_total{catalog="good"}', values: 0 1x60}
      - {series: 'artifact_bloom_write_failure_count_total{catalog="bad"}', values: 0+1x60}
    alert_rule_test:
      - {eval_time: 4m, alertname: ArtifactBloomWritesFailing}
      - eval_time: 10m
        alertname: ArtifactBloomWritesFailing
        exp_alerts:
          - exp_labels: {catalog: bad, severity: warning}
            exp_annotations:
              summary: Writes to a catalog keep failing.
              runbook_url: docs/runbook.md#artifactbloomwritesfailing

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_lock_held_seconds{catalog="good"}', values: 20x60}
      - {series: 'artifact_bloom_lock_held_seconds{catalog="bad"}', values: 0+60x60}
    alert_rule_test:
      - {eval_time: 2m, alertname: ArtifactBloomCatalogLocked}
      - eval_time: 5m
        alertname: ArtifactBloomCatalogLocked
        exp_alerts:
          - exp_labels: {catalog: bad, severity: warning}
            exp_annotations:
              summary: One transaction has held a catalog's lock for minutes.
              runbook_url: docs/runbook.md#artifactbloomcataloglocked

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_attachment_audit_mismatch_count_total{catalog="good"}', values: 0x60}
      - {series: 'artifact_bloom_attachment_audit_mismatch_count_total{catalog="bad"}', values: 0 0 0 2x60}
    alert_rule_test:
      - {eval_time: 2m, alertname: ArtifactBloomAuditMismatch}
      - eval_time: 10m
        alertname: ArtifactBloomAuditMismatch
        exp_alerts:
          - exp_labels: {catalog: bad, severity: warning}
            exp_annotations:
              summary: An attached catalog differed from its table for no known reason.
              runbook_url: docs/runbook.md#artifactbloomauditmismatch

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_sync_failing{catalog="good"}', values: 0 1 0x60}
      - {series: 'artifact_bloom_sync_failing{catalog="bad"}', values: 1x60}
    alert_rule_test:
      - {eval_time: 2m, alertname: ArtifactBloomSyncFailing}
      - eval_time: 10m
        alertname: ArtifactBloomSyncFailing
        exp_alerts:
          - exp_labels: {catalog: bad, severity: critical}
            exp_annotations:
              summary: Syncs of a fed catalog fail, or are refused.
              runbook_url: docs/runbook.md#artifactbloomsyncfailing

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_sync_last_success_timestamp_seconds{catalog="good"}', values: 1+60x60}
      - {series: 'artifact_bloom_sync_last_success_timestamp_seconds{catalog="bad"}', values: 1x60}
      - {series: 'artifact_bloom_sync_interval_seconds{catalog="good"}', values: 60x60}
      - {series: 'artifact_bloom_sync_interval_seconds{catalog="bad"}', values: 60x60}
    alert_rule_test:
      - {eval_time: 10m, alertname: ArtifactBloomSyncOverdue}
      - eval_time: 30m
        alertname: ArtifactBloomSyncOverdue
        exp_alerts:
          - exp_labels: {catalog: bad, severity: warning}
            exp_annotations:
              summary: A fed catalog has gone without a sync for over two intervals.
              runbook_url: docs/runbook.md#artifactbloomsyncoverdue

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_event_failure_count_total{catalog="good"}', values: 0 1x60}
      - {series: 'artifact_bloom_event_failure_count_total{catalog="bad"}', values: 0+5x60}
    alert_rule_test:
      - {eval_time: 2m, alertname: ArtifactBloomEventsFailing}
      - eval_time: 15m
        alertname: ArtifactBloomEventsFailing
        exp_alerts:
          - exp_labels: {catalog: bad, severity: warning}
            exp_annotations:
              summary: Events of a store cannot be recorded.
              runbook_url: docs/runbook.md#artifactbloomeventsfailing

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_sync_drift_added_count_total{catalog="good"}', values: 0 0 0 50x60}
      - {series: 'artifact_bloom_sync_drift_added_count_total{catalog="bad"}', values: 0 0 0 50x60}
      - {series: 'artifact_bloom_event_last_timestamp_seconds{catalog="good"}', values: 0x60}
      - {series: 'artifact_bloom_event_last_timestamp_seconds{catalog="bad"}', values: 1x60}
    alert_rule_test:
      - {eval_time: 2m, alertname: ArtifactBloomEventsLost}
      - eval_time: 10m
        alertname: ArtifactBloomEventsLost
        exp_alerts:
          - exp_labels: {catalog: bad, severity: warning}
            exp_annotations:
              summary: A sync found uploads that no event had announced.
              runbook_url: docs/runbook.md#artifactbloomeventslost

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_lease_oldest_age_seconds{catalog="good"}', values: 600x60}
      - {series: 'artifact_bloom_lease_oldest_age_seconds{catalog="bad"}', values: 21000+60x60}
    alert_rule_test:
      - {eval_time: 10m, alertname: ArtifactBloomLeaseOld}
      - eval_time: 20m
        alertname: ArtifactBloomLeaseOld
        exp_alerts:
          - exp_labels: {catalog: bad, severity: warning}
            exp_annotations:
              summary: A lease has been open for hours, and no collection can finish meanwhile.
              runbook_url: docs/runbook.md#artifactbloomleaseold

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_collection_claimed_digests{catalog="good"}', values: 9x60}
      - {series: 'artifact_bloom_collection_running{catalog="good"}', values: 1x60}
      - {series: 'artifact_bloom_collection_claimed_digests{catalog="bad"}', values: 9x60}
      - {series: 'artifact_bloom_collection_running{catalog="bad"}', values: 0x60}
    alert_rule_test:
      - {eval_time: 2m, alertname: ArtifactBloomClaimsStuck}
      - eval_time: 10m
        alertname: ArtifactBloomClaimsStuck
        exp_alerts:
          - exp_labels: {catalog: bad, severity: critical}
            exp_annotations:
              summary: A collector left digests claimed, and uploads of them fail.
              runbook_url: docs/runbook.md#artifactbloomclaimsstuck

  - interval: 4m
    input_series:
      - {series: 'artifact_bloom_collection_last_success_timestamp_seconds{catalog="good"}', values: 60x400 90000x400}
      - {series: 'artifact_bloom_collection_running{catalog="good"}', values: 0x800}
      - {series: 'artifact_bloom_collection_last_success_timestamp_seconds{catalog="unused"}', values: 0x800}
      - {series: 'artifact_bloom_collection_retired_digests{catalog="unused"}', values: 0x800}
      - {series: 'artifact_bloom_collection_running{catalog="unused"}', values: 0x800}
      - {series: 'artifact_bloom_collection_last_success_timestamp_seconds{catalog="bad"}', values: 60x800}
      - {series: 'artifact_bloom_collection_running{catalog="bad"}', values: 0x800}
    alert_rule_test:
      - {eval_time: 48h, alertname: ArtifactBloomCollectionStopped}
      - eval_time: 50h
        alertname: ArtifactBloomCollectionStopped
        exp_alerts:
          - exp_labels: {catalog: bad, severity: warning}
            exp_annotations:
              summary: No collection has succeeded for two days.
              runbook_url: docs/runbook.md#artifactbloomcollectionstopped

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_collection_refused{catalog="good"}', values: 1 0x29}
      - {series: 'artifact_bloom_collection_refused{catalog="bad"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 2m, alertname: ArtifactBloomCollectionRefused}
      - eval_time: 10m
        alertname: ArtifactBloomCollectionRefused
        exp_alerts:
          - exp_labels: {catalog: bad, severity: warning}
            exp_annotations:
              summary: A guard refused the last collection.
              runbook_url: docs/runbook.md#artifactbloomcollectionrefused

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_collection_task_age_seconds{catalog="good",phase="listing"}', values: 0+60x30}
      - {series: 'artifact_bloom_collection_task_age_seconds{catalog="bad",phase="deleting"}', values: 0+60x30}
    alert_rule_test:
      - {eval_time: 1m, alertname: ArtifactBloomDeleteSlow}
      - eval_time: 5m
        alertname: ArtifactBloomDeleteSlow
        exp_alerts:
          - exp_labels: {catalog: bad, severity: warning}
            exp_annotations:
              summary: A batch of deletes is taking minutes, and uploads of its digests fail meanwhile.
              runbook_url: docs/runbook.md#artifactbloomdeleteslow

  - interval: 4m
    input_series:
      - {series: 'artifact_bloom_collection_run_age_seconds{catalog="good"}', values: 0+240x50 0x60}
      - {series: 'artifact_bloom_collection_run_age_seconds{catalog="bad"}', values: 0+240x110}
    alert_rule_test:
      - {eval_time: 5h, alertname: ArtifactBloomCollectionSlow}
      - eval_time: 7h
        alertname: ArtifactBloomCollectionSlow
        exp_alerts:
          - exp_labels: {catalog: bad, severity: warning}
            exp_annotations:
              summary: A collection has been running for six hours.
              runbook_url: docs/runbook.md#artifactbloomcollectionslow

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_collection_lost_digests{catalog="good"}', values: 0x30}
      - {series: 'artifact_bloom_collection_lost_digests{catalog="bad"}', values: 0x3 2x27}
    alert_rule_test:
      - {eval_time: 2m, alertname: ArtifactBloomBlobsLost}
      - eval_time: 10m
        alertname: ArtifactBloomBlobsLost
        exp_alerts:
          - exp_labels: {catalog: bad, severity: critical}
            exp_annotations:
              summary: Blobs that something refers to are gone from the store.
              runbook_url: docs/runbook.md#artifactbloomblobslost

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_collection_restored{catalog="good"}', values: 0x30}
      - {series: 'artifact_bloom_collection_restored{catalog="bad"}', values: 0x3 1x27}
    alert_rule_test:
      - {eval_time: 2m, alertname: ArtifactBloomRestored}
      - eval_time: 10m
        alertname: ArtifactBloomRestored
        exp_alerts:
          - exp_labels: {catalog: bad, severity: critical}
            exp_annotations:
              summary: A catalog was restored, and answers no "present" until it is compared with its store.
              runbook_url: docs/runbook.md#artifactbloomrestored

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_event_refused_count_total{catalog="good"}', values: 3x30}
      - {series: 'artifact_bloom_event_refused_count_total{catalog="bad"}', values: 0x5 1x25}
    alert_rule_test:
      - {eval_time: 2m, alertname: ArtifactBloomEventsRefused}
      - eval_time: 10m
        alertname: ArtifactBloomEventsRefused
        exp_alerts:
          - exp_labels: {catalog: bad, severity: warning}
            exp_annotations:
              summary: A store's events are refused because of their token.
              runbook_url: docs/runbook.md#artifactbloomeventsrefused

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_sync_abandoned{catalog="good"}', values: 1 0x29}
      - {series: 'artifact_bloom_sync_abandoned{catalog="bad"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 2m, alertname: ArtifactBloomFeedAbandoned}
      - eval_time: 10m
        alertname: ArtifactBloomFeedAbandoned
        exp_alerts:
          - exp_labels: {catalog: bad, severity: critical}
            exp_annotations:
              summary: No server syncs a fed catalog any longer.
              runbook_url: docs/runbook.md#artifactbloomfeedabandoned

  - interval: 1m
    input_series:
      - {series: 'artifact_bloom_catalogs_with_problem{instance="few"}', values: 1x30}
      - {series: 'artifact_bloom_catalogs_omitted{instance="few"}', values: 0x30}
      - {series: 'artifact_bloom_catalogs_with_problem{instance="many"}', values: 1x30}
      - {series: 'artifact_bloom_catalogs_omitted{instance="many"}', values: 9x30}
    alert_rule_test:
      - {eval_time: 2m, alertname: ArtifactBloomCatalogProblems}
      - eval_time: 10m
        alertname: ArtifactBloomCatalogProblems
        exp_alerts:
          - exp_labels: {instance: many, severity: warning}
            exp_annotations:
              summary: Some catalogs have a problem, and not all catalogs have metrics of their own.
              runbook_url: docs/runbook.md#artifactbloomcatalogproblems
