# Each cluster's app links to this file, so the paths are relative to clusters/NAME/shop.
steps:
  - envsubst:
      files: [../../../base/values.yaml]
      from: [../cluster.env]
  - vault:
      files: [../../../base/values.yaml]
  - helm:
      chart: ../../../../chart
      releaseName: shop
      valuesFiles: [../../../base/values.yaml, values.yaml]
  - kustomize: {}
  - ytt:
      files: [../../../base/priority.yml]
