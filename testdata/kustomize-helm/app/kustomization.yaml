helmGlobals:
  chartHome: ../..
helmCharts:
  - name: chart
    releaseName: shop
    namespace: shop
    valuesFile: values.yaml
labels:
  - pairs: {team: storefront}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/replicas, value: 4}
