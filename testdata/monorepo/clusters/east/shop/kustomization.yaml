resources: [../../../base]
labels:
  - pairs: {cluster: east}
