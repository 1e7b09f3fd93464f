resources: [../../../base]
labels:
  - pairs: {cluster: west}
