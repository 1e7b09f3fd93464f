#@data/values-schema
---
name: ""
port: 80
