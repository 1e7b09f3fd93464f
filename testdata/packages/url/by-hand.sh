#!/bin/sh
# The same manifests from the tools themselves. Run it in a copy of this directory.
set -eu
ytt -f upstream/source/crds/basket.crd.yaml -f upstream/release.yaml -f app/replicas.yml
