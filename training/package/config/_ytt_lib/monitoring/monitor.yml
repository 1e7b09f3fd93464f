#@ load("@ytt:data", "data")
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: #@ data.values.target
spec:
  podMetricsEndpoints:
  - port: metrics
    interval: #@ data.values.interval
