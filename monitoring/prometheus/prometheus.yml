global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: ncgt
    static_configs:
      # The service of docker-compose.yml. Outside it, the default address is 127.0.0.1:9108.
      - targets: ["engine:9108"]
