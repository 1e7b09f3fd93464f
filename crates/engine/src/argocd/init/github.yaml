# Shows what each pull request does to the Argo CD apps. Its arguments are in .ytt-cmp/fleet.yaml.
name: ytt-cmp

on: pull_request

permissions:
  contents: read
  pull-requests: write

# An older run must not replace the comment of a newer one.
concurrency:
  group: ytt-cmp-${{ github.ref }}
  cancel-in-progress: true

jobs:
  diff:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - uses: $REPOSITORY@v$VERSION
