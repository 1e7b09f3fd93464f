#!/bin/sh
# The same manifests from the tools themselves. Run it in a copy of this directory.
set -eu
ytt -f ../ytt/app --data-value-yaml replicas=2
