apiVersion: 1
providers:
  - name: ncgt
    type: file
    options:
      path: /etc/grafana/dashboards
