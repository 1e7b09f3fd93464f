#!/bin/sh
# The same manifests from the tools themselves. Run it in a copy of this directory.
set -eu
ytt -f app --data-value-yaml replicas=3 -v image.tag=1.10
