#@data/values-schema
---
#@schema/desc "The preview's name, and its namespace"
name: shop
#@schema/desc "The domain that previews are served under"
domain: example.com
search:
  #@schema/desc "Whether to run the search service"
  enabled: false
  replicas: 1
