#@ load("@ytt:data", "data")
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: #@ data.values.name
spec:
  project: previews
  source:
    repoURL: https://charts.example.com
    chart: shop
    targetRevision: 1.4.0
    helm:
      values: #@ data.read("chart-values.txt")
  destination:
    name: in-cluster
    namespace: #@ data.values.name
