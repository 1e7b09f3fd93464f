resources: [basket.crd.yaml]
