#!/bin/sh
# The same manifests from the tools themselves. Run it in a copy of this directory, with a cluster's name.
set -eu
app=clusters/$1/shop
# shellcheck source=/dev/null
. "$app/../cluster.env"
helm template shop ../chart --namespace shop --include-crds \
  --kube-version "$KUBE_VERSION" --api-versions "$KUBE_API_VERSIONS" \
  --set-json "password=$(vault kv get -format=json -field=password "secret/$CLUSTER/shop")" \
  --set "replicas=${REPLICAS:-1}" -f - -f "$app/values.yaml" >"$app/all.yaml" <<END
host: shop-$CLUSTER.$DOMAIN
END
sed -i 's/^resources: \[/&all.yaml, /' "$app/kustomization.yaml"
kustomize build "$app" >all.yaml
ytt -f all.yaml -f base/priority.yml
