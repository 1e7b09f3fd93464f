name: shop-search
search:
  enabled: true
  replicas: 2
