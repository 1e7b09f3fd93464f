#!/bin/sh
# The same manifests from the tools themselves. Run it in a copy of this directory.
set -eu
mkdir app/_ytt_lib
cp -R upstream/ytt app/_ytt_lib/platform
ytt -f app --file-mark ytt-cmp.yaml:exclude=true
