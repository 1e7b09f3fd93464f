#!/bin/sh
# The same manifests from the tools themselves. Run it in a copy of this directory.
set -eu
kustomize build app --enable-helm \
  --helm-kube-version "$KUBE_VERSION" --helm-api-versions monitoring.coreos.com/v1
