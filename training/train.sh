#!/usr/bin/env bash
# Usage: train.sh BINARY start|ytt|fleet
# Runs it on that part of the inputs beside this script. Needs Git.
set -euo pipefail
binary=$1
inputs=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server"; rm -rf "$work"' EXIT
export XDG_CACHE_HOME=$work/cache GIT_CONFIG_GLOBAL=/dev/null
mkdir "$work/repository"
cd "$work/repository"
cp -R "$inputs/package/" "$work/package"
cp -R "$work/package/config" "$inputs/fleet/argocd" "$inputs/fleet/jsonnet" .

# copies FILE COUNT: that many versions of the file, each with other names.
copies() {
  for number in $(seq "$2"); do
    sed "s/shelves/shelves$number/g" "$1"
  done
}

commit() {
  git add --all
  git -c user.name=training -c user.email=training@example.com commit --quiet --message "$1"
}

# `diff` and `check` exit with 1 when they have something to report.
reporting() {
  "$binary" "$@" >/dev/null || [[ $? == 1 ]]
}

# What nearly every render does.
train_start() {
  "$binary" ytt -f config -f upstream
}

train_ytt() {
  for number in $(seq 15); do
    sed "s/shelves/shelves-$number/g" config/workloads/component.yml >"$work/package/config/workloads/$number.yml"
  done
  for _ in $(seq 20); do
    "$binary" ytt -f config -v logLevel=debug --data-value-yaml tls.enabled=false
    "$binary" ytt -f "$work/package/config" -f upstream
  done
  "$binary" ytt -f config -f upstream --output json
  "$binary" ytt -f config --data-values-schema-inspect --output openapi-v3
  "$binary" ytt -f "$inputs/algorithms.yml"
}

train_diff() {
  git init --quiet
  git remote add origin https://git.example.com/library.git
  for number in $(seq 100); do
    mkdir -p "branches/branch-$number"
    echo "host: branch-$number.example.com" >"branches/branch-$number/branch.yml"
  done
  commit base
  sed -i.old 's/Seconds: 120/Seconds: 90/; s/2\.4\.1/2.5.0/' config/workloads/component.yml upstream/release.yml
  rm -r config/workloads/*.old upstream/*.old branches/branch-7
  commit head
  reporting diff HEAD^ HEAD
  git repack -adq
  reporting diff HEAD^ --output markdown
  reporting diff HEAD^ HEAD --output json
  "$binary" render --app argocd
}

# `check` uploads the repository to each plugin that has a discovery rule.
train_sidecar() {
  export ARGOCD_PLUGINSOCKFILEPATH=$work/sockets ARGOCD_CMP_WORKDIR=$work/work
  mkdir "$work/sockets" "$work/work"
  "$binary" serve --enable ytt-auto 2>"$work/log" &
  server=$!
  until grep -q '"ready"' "$work/log"; do
    kill -0 "$server"
    sleep 0.1
  done
  for number in $(seq 20); do
    echo "$number" >counter
    reporting check config --repo-root .
  done
}

train_fleet() {
  train_diff
  [[ $(uname) != Linux ]] || train_sidecar
}

mkdir upstream
copies "$work/package/upstream/resource.yml" 40 >upstream/release.yml
"train_$2" >/dev/null
