apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop-search
spec:
  project: previews
  source:
    repoURL: https://charts.example.com
    chart: shop
    targetRevision: 1.4.0
    helm:
      values: |
        host: shop-search.preview.example.com
        search:
          replicas: 2
  destination:
    name: in-cluster
    namespace: shop-search
