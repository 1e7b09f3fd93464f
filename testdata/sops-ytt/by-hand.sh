#!/bin/sh
# The same manifests from the tools themselves. Run it in a copy of this directory.
set -eu
cd app
for file in db.env cache.ini keystore.bin values.enc.yaml token.enc.json; do
  sops decrypt --in-place "$file"
done
sops decrypt --in-place --input-type binary --output-type binary template.yml
ytt -f . --file-mark values.enc.yaml:type=data \
  --data-values-file values.enc.yaml --data-values-file token.enc.json
