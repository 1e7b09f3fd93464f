#@data/values-schema
---
#@schema/desc "How many Pods to run"
replicas: 1
image:
  #@schema/desc "The image's tag"
  tag: "1.0"
