#@data/values-schema
---
#@schema/validation min_len=1
name: ""
#@schema/validation min=1, max=50
replicas: 1
image:
  registry: registry.example.com
  tag: latest
port: 8080
domain: example.com
resources:
  cpu: 100m
  memory: 128Mi
env:
- name: ""
  value: ""
settings:
  logLevel: info
  timeoutSeconds: 30
