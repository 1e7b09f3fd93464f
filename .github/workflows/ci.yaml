# Tests and builds every change. A tag such as v0.2.0 also publishes the binaries, the images and the chart.
name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

env:
  RUST_VERSION: "1.95"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: rust:1.95-bookworm
      # The tests make namespaces and build images.
      options: --privileged --init
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          rustup component add clippy rustfmt
          bash .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: rustup default "$RUST_VERSION"
      - run: cargo test --locked --workspace --no-fail-fast
      - name: Test with Helm and Kustomize, as the action installs them
        env:
          INPUT_ID: tools
          INPUT_BINARY: target/debug/ytt-cmp
          INPUT_INSTALL_TOOLS: "true"
        run: |
          action/install github
          PATH=$RUNNER_TEMP/ytt-cmp/tools/bin:$PATH cargo test --locked --workspace --features real-programs \
            --test real -- action:: fleet:: cases::diff cases::check

  # The profile comes from running the binary, so each target builds on its own kind of machine.
  binaries:
    if: github.event_name == 'push'
    needs: [test, macos]
    strategy:
      matrix:
        include:
          - {target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04}
          - {target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm}
          - {target: x86_64-apple-darwin, runner: macos-15-intel}
          - {target: aarch64-apple-darwin, runner: macos-15}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    defaults:
      run: {shell: bash}
    env:
      TARGET: ${{ matrix.target }}
      # `ytt-cmp init` writes it into workflows.
      YTT_CMP_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: rustup default "$RUST_VERSION" && rustup component add llvm-tools
      - name: Build and pack
        run: |
          binary=$(scripts/build-release "$TARGET" | tail -n 1)
          scripts/pack-release "$binary" "$TARGET" dist
      - name: Try the archive in a bare directory
        run: |
          cd "$(mktemp -d)"
          tar -xzf "$GITHUB_WORKSPACE/dist/ytt-cmp-$TARGET.tar.gz" --strip-components 1
          [[ $GITHUB_REF_TYPE != tag || $(./ytt-cmp --version) == "ytt-cmp ${GITHUB_REF_NAME#v}" ]] || exit 1
          [[ $RUNNER_OS != Linux ]] || file ytt-cmp | grep static
          git init --quiet fleet
          cd fleet
          git -c user.name=test -c user.email=test@example.com commit --quiet --allow-empty --message base
          mkdir app
          printf 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: #@ "a" + "b"\n' >app/map.yml
          echo '{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: app},
            spec: {source: {repoURL: any, path: app, plugin: {name: ytt}}}}' >app.yaml
          { ../ytt-cmp diff HEAD || test $? = 1; } | grep 'ConfigMap ab: added'
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: binaries
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: dist
          merge-multiple: true
      - name: Publish the archives, with this version's part of the changelog
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          repository=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          (cd dist && sha256sum --check --strict -- *.sha256)
          cat >notes.md <<END
          Unpack an archive below, or run:

              cargo binstall ytt-cmp --git $repository --pkg-url '$repository/releases/download/v{ version }/{ name }-{ target }.tar.gz'

          END
          awk -v version="${GITHUB_REF_NAME#v}" '/^## / { is_wanted = $2 == version; next } is_wanted' CHANGELOG.md >>notes.md
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes-file notes.md

  # Each architecture builds on its own kind of machine: an emulated release build takes hours.
  images:
    needs: test
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    permissions:
      contents: read
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Build
        run: |
          for target in full slim; do
            docker build --target "$target" --tag "$target" \
              --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          done
      - name: Try
        run: |
          for target in full slim; do
            printf 'sum: #@ 1 + 1\n' | docker run --rm --interactive --read-only "$target" ytt -f - | grep -x 'sum: 2'
          done
          docker run --rm --entrypoint bash full -c 'helm version && kustomize version'
          test "$(docker image inspect --format '{{.Size}}' slim)" -lt 50000000
      - name: Push
        if: github.ref_type == 'tag'
        env:
          TOKEN: ${{ github.token }}
        run: |
          version=${GITHUB_REF_NAME#v}
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          test "$(docker run --rm slim --version)" = "ytt-cmp $version"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker tag full "$image:$version-$ARCH"
          docker tag slim "$image:$version-slim-$ARCH"
          docker push --all-tags "$image"

  publish:
    if: github.ref_type == 'tag'
    needs: images
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Join the architectures, and push the chart with this image as its default
        env:
          TOKEN: ${{ github.token }}
        run: |
          version=${GITHUB_REF_NAME#v}
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          for tag in "$version" "$version-slim"; do
            docker buildx imagetools create --tag "$image:$tag" "$image:$tag-amd64" "$image:$tag-arm64"
          done
          IMAGE=$image yq --inplace '.image.repository = strenv(IMAGE)' charts/ytt-cmp/values.yaml
          helm package charts/ytt-cmp
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm push "ytt-cmp-$version.tgz" "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
