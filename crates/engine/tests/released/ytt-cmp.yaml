# Every key of format version 1, in each form that it can take.
steps:
  - envsubst:
      files: [values.yaml, manifests]
      from: [../cluster.env]
  - vault:
      files: [values.yaml]
  - ytt:
      files: [chart-values, _ytt_lib/common=../lib]
      inline:
        extra.yml: "replicas: #@ 1 + 1"
      valuesFiles: [../base/values.yaml]
      values: {tier: gold}
    saveAs: computed.yaml
  - helm:
      chart: shop
      repo: https://charts.example.com
      version: "1.2.3"
      releaseName: shop
      namespace: retail
      includeCrds: false
      valuesFiles: [values.yaml, computed.yaml]
      values: {image: {tag: "1.10"}}
      args: [--skip-tests, --set, debug=true]
    saveAs: chart.yaml
  - kustomize:
      path: overlays/east
      enableHelm: true
      loadRestrictor: LoadRestrictionsNone
  - kustomize: {loadRestrictor: LoadRestrictionsRootOnly}

  # One string in place of a list or a map.
  - envsubst: {files: values.yaml, from: ../cluster.env}
  - vault: {files: values.yaml}
  - ytt: {files: overlays, valuesFiles: values.yaml, values: "tier: gold"}
  - helm: {chart: "oci://registry.example.com/shop", valuesFiles: values.yaml, values: "debug: true", args: --skip-tests}

  # No keys.
  - ytt: {}
  - helm:
  - ytt
  - helm
  - kustomize
  - envsubst
  - vault

  # Keys that version 0.1.0 did not have.
  - sops
  - sops: {files: [secrets.enc.yaml]}
  - sops: {files: secrets.enc.yaml}
  - envsubst: {only: [CLUSTER]}
  - ytt: {fileMarks: ["dashboards/*:type=data"]}
  - helm: {helmMajorVersion: v3}
  - kustomize: {enableHelm: true, helmMajorVersion: v4}
  - kbld
  - kbld: {files: [.imgpkg/images.yml, "-"], imagesAnnotation: false}
