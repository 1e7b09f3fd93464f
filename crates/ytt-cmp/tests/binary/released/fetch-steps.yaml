steps:
  - fetch: {url: https://example.com/release.tar.gz, path: config, into: release}
  - fetch: {image: "registry.example.com/packages/shop:1.2", into: shop}
  - fetch: {git: "git@git.example.com:platform.git", ref: ">=1.2 <2", path: ytt, into: _ytt_lib/common}
  - fetch: {git: https://git.example.com/policies.git, into: policies}
  - fetch: {git: https://git.example.com/policies.git, ref: "1.10", into: old-policies}
  - fetch: {git: https://git.example.com/policies.git, ref: c0ffee0123456789abcdef0123456789abcdef01, into: fixed}
  - fetch:
      url: https://example.com/crds.yaml
      sha256: 2c26b46b68ffc68ff99b453c1d30413413422d706483bfa0f98a5e886266e7ae
      into: crds.yaml
  - ytt: {}
