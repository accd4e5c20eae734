# An example. Put DQ_METRICS_SECRET from .env into a file named `secret` beside this one.
scrape_configs:
  - job_name: dq
    scrape_interval: 1m
    scrape_timeout: 30s
    metrics_path: /data-quality/metrics
    authorization: {credentials_file: secret}
    static_configs:
      - targets: ["127.0.0.1:8080"]

rule_files: [rules.yml]
