# What app/ytt-cmp.yaml replaces.
apiVersion: vendir.k14s.io/v1alpha1
kind: Config
directories:
  - path: app/operator
    contents:
      - path: release
        http: {url: "https://example.com/operator/v2.1.0/release.yaml"}
      - path: crds
        http: {url: "https://example.com/operator/v2.1.0/source.tar.gz"}
        includePaths: [source/crds/*.crd.yaml]
        newRootPath: source/crds
