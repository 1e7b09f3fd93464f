#!/bin/sh
# The same manifests from the tools themselves. Run it in a copy of this directory.
set -eu
cd app
for file in db.env cache.ini keystore.bin values.yaml secrets.enc.yaml token.enc.json; do
  sops decrypt --in-place "$file"
done
helm template shop . --namespace shop --values secrets.enc.yaml --values token.enc.json
