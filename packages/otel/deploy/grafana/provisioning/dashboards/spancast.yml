apiVersion: 1

providers:
  - name: spancast
    type: file
    options:
      path: /etc/spancast/dashboards
