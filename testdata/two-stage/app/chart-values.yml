#@ load("@ytt:data", "data")
---
host: #@ "{}.{}".format(data.values.name, data.values.domain)
#@ if/end data.values.search.enabled:
search:
  replicas: #@ data.values.search.replicas
