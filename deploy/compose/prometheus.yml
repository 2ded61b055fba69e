global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files:
  - artifact-bloom/*.rules.yml
scrape_configs:
  - job_name: artifact-bloom
    static_configs:
      - targets: ["artifact-bloom:9464"]
