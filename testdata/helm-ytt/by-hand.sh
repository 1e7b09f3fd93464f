#!/bin/sh
# The same manifests from the tools themselves. Run it in a copy of this directory.
set -eu
helm template shop ../chart --namespace shop --include-crds \
  --kube-version "$KUBE_VERSION" --api-versions "$KUBE_API_VERSIONS" -f app/values.yaml >all.yaml
ytt -f all.yaml --file-mark all.yaml:type=yaml-plain -f app/priority.yml
