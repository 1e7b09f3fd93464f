#@ load("@ytt:data", "data")
---
replicas: #@ 2 * len(data.values.regions)
host: #@ data.values.regions[0] + ".shop.example.com"
