#@data/values-schema
---
replicas: 1
