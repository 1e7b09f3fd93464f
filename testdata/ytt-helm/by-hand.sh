#!/bin/sh
# The same manifests from the tools themselves. Run it in a copy of this directory.
set -eu
ytt -f app/values.yaml --data-value-yaml 'regions=[eu, us, ap]' >values.yaml
helm template shop ../chart --namespace shop --include-crds \
  --kube-version "$KUBE_VERSION" --api-versions "$KUBE_API_VERSIONS" -f values.yaml
