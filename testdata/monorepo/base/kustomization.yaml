resources: [service.yaml]
