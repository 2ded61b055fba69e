groups:
  - name: artifact-bloom-ratios
    rules:
      # The share of digests that the filter answered.
      - record: catalog:artifact_bloom_negative_bypass:ratio_rate5m
        expr: |
          sum by (job, catalog) (rate(artifact_bloom_negative_count_total[5m]))
          / sum by (job, catalog) (
              rate(artifact_bloom_negative_count_total[5m])
              + rate(artifact_bloom_maybe_count_total[5m])
              + rate(artifact_bloom_unfiltered_count_total[5m]))
      # The share of absent digests that the filter let through.
      - record: catalog:artifact_bloom_observed_fpp:ratio_rate5m
        expr: |
          sum by (job, catalog) (rate(artifact_bloom_false_positive_count_total[5m]))
          / sum by (job, catalog) (
              rate(artifact_bloom_negative_count_total[5m])
              + rate(artifact_bloom_false_positive_count_total[5m]))
      # The share of maybes that were absent.
      - record: catalog:artifact_bloom_false_discovery:ratio_rate5m
        expr: |
          sum by (job, catalog) (rate(artifact_bloom_false_positive_count_total[5m]))
          / sum by (job, catalog) (rate(artifact_bloom_maybe_count_total[5m]))
