steps:
  - ytt:
      files: [../../ytt/app]
      values: {replicas: 2}
