#@data/values
---
target: null
interval: 30s
