#!/bin/sh
# The same manifests from the tools themselves. Run it in a copy of this directory.
set -eu
helm template shop ../chart --namespace shop --include-crds \
  --kube-version "$KUBE_VERSION" --api-versions "$KUBE_API_VERSIONS" >app/all.yaml
echo 'resources: [all.yaml]' >>app/kustomization.yaml
kustomize build app
