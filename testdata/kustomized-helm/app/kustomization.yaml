labels:
  - pairs: {team: storefront}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/replicas, value: 4}
