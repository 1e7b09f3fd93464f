#!/bin/sh
# The same manifests from the tools themselves. Run it in a copy of this directory.
set -eu
cd app
render() {
  ytt -f schema.yml "$@" -v domain=preview.example.com --data-values-file feature/search/data.yml
}
render -f chart-values.yml >chart-values.txt
render -f chart-values.txt -f preview.yml
