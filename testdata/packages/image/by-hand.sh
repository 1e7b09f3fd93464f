#!/bin/sh
# The same manifests from ytt, with sed in kbld's place. Run it in a copy of this directory.
set -eu
locked=$(sed -n 's/.*- image: //p' upstream/.imgpkg/images.yml)
ytt -f upstream/config --data-values-file app/values.yml | sed "s|image: shop:1.2|image: $locked|"
