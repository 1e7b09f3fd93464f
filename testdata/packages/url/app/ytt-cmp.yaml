steps:
  - fetch:
      url: https://example.com/operator/v2.1.0/release.yaml
      into: operator/release.yaml
  - fetch:
      url: https://example.com/operator/v2.1.0/source.tar.gz
      path: source/crds
      into: operator/crds
  - ytt:
      files: [operator/crds/*.crd.yaml, operator/release.yaml, replicas.yml]
