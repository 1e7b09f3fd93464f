# Builds for amd64 or arm64. The default target is the whole sidecar; `slim` is ytt-cmp alone.

# BUILD_BASE needs Rust from rustup, a C compiler, curl and Git. Both bases are Debian, of the same release.
ARG BUILD_BASE=docker.io/library/rust:1.95-bookworm
ARG RUNTIME_BASE=docker.io/library/debian:bookworm-slim

FROM ${BUILD_BASE} AS tools
ARG HELM_URL=https://get.helm.sh
ARG HELM_VERSION=4.2.0
ARG HELM_SHA256_AMD64=97dbeb971be4ac4b27e3839976d9564c0fb35c6f3b1da89dd1e292d236af4096
ARG HELM_SHA256_ARM64=1f8de130dfbd04de64978e7b852a7a547be1404956a366608276d2520b678670
ARG HELM3_VERSION=3.19.4
ARG HELM3_SHA256_AMD64=759c656fbd9c11e6a47784ecbeac6ad1eb16a9e76d202e51163ab78504848862
ARG HELM3_SHA256_ARM64=9e1064f5de43745bdedbff2722a1674d0397bc4b4d8d8196d52a2b730909fe62
ARG KUSTOMIZE_URL=https://github.com/kubernetes-sigs/kustomize/releases/download
ARG KUSTOMIZE_VERSION=5.8.1
ARG KUSTOMIZE_SHA256_AMD64=029a7f0f4e1932c52a0476cf02a0fd855c0bb85694b82c338fc648dcb53a819d
ARG KUSTOMIZE_SHA256_ARM64=0953ea3e476f66d6ddfcd911d750f5167b9365aa9491b2326398e289fef2c142
ARG SOPS_URL=https://github.com/getsops/sops/releases/download
ARG SOPS_VERSION=3.13.1
ARG SOPS_SHA256_AMD64=620a9d7e3352ababeca6908cea24a6e8b14ce89a448ddbd3f94f1ef3398f470a
ARG SOPS_SHA256_ARM64=19576fb1734dbf8fb77eda0cf0f3a2218f99bf4d33b814318e5e10d6babb9820
WORKDIR /tools
RUN set -eu; \
    arch=$(dpkg --print-architecture); \
    case $arch in \
      amd64) helm_sum=$HELM_SHA256_AMD64 helm3_sum=$HELM3_SHA256_AMD64 kustomize_sum=$KUSTOMIZE_SHA256_AMD64 \
        sops_sum=$SOPS_SHA256_AMD64 ;; \
      arm64) helm_sum=$HELM_SHA256_ARM64 helm3_sum=$HELM3_SHA256_ARM64 kustomize_sum=$KUSTOMIZE_SHA256_ARM64 \
        sops_sum=$SOPS_SHA256_ARM64 ;; \
      *) echo "no checksums for $arch" >&2; exit 1 ;; \
    esac; \
    curl -fsSL --retry 3 -o helm.tar.gz "$HELM_URL/helm-v$HELM_VERSION-linux-$arch.tar.gz"; \
    curl -fsSL --retry 3 -o helm3.tar.gz "$HELM_URL/helm-v$HELM3_VERSION-linux-$arch.tar.gz"; \
    curl -fsSL --retry 3 -o kustomize.tar.gz \
      "$KUSTOMIZE_URL/kustomize/v$KUSTOMIZE_VERSION/kustomize_v${KUSTOMIZE_VERSION}_linux_$arch.tar.gz"; \
    curl -fsSL --retry 3 -o sops "$SOPS_URL/v$SOPS_VERSION/sops-v$SOPS_VERSION.linux.$arch"; \
    printf '%s  %s\n' "$helm_sum" helm.tar.gz "$helm3_sum" helm3.tar.gz "$kustomize_sum" kustomize.tar.gz \
      "$sops_sum" sops | sha256sum --check --strict; \
    chmod 755 sops; \
    tar --no-same-owner -xzf helm3.tar.gz --strip-components 1 "linux-$arch/helm"; \
    mv helm helm3; \
    tar --no-same-owner -xzf helm.tar.gz --strip-components 1 "linux-$arch/helm"; \
    tar --no-same-owner -xzf kustomize.tar.gz kustomize

FROM ${BUILD_BASE} AS build
ARG CARGO_PROFILE=release
WORKDIR /source
COPY . .
# A sidecar starts once and reads what others wrote, so it gets a randomised address.
RUN set -eu; \
    if [ "$CARGO_PROFILE" = release ]; then \
      rustup component add llvm-tools; \
      binary=$(scripts/build-release --pie); \
      install -D "$binary" /out/usr/local/bin/ytt-cmp; \
    else \
      cargo install --locked --path crates/ytt-cmp --profile "$CARGO_PROFILE" --features pie --no-track \
        --root /out/usr/local; \
    fi
# The rest of `slim`: any libraries that the binary loads, and the authorities that Vault is checked against.
RUN set -eu; \
    ldd /out/usr/local/bin/ytt-cmp | grep -o '/[^ ]*' | xargs -r cp --parents --dereference --target-directory /out; \
    cp --parents /etc/ssl/certs/ca-certificates.crt /out; \
    install -d -m 1777 /out/tmp /out/home/argocd/cmp-server/plugins

FROM scratch AS slim
COPY --from=build /out /
ENV PATH=/opt/ytt-cmp/bin:/usr/local/bin HOME=/tmp
USER 999:999
ENTRYPOINT ["ytt-cmp"]
CMD ["serve"]

FROM ${RUNTIME_BASE} AS full
# ssh refuses a UID without an account, so libnss-unknown makes one up. connect-proxy is for SSH over SOCKS.
RUN set -eu; \
    apt-get update; \
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      bash ca-certificates connect-proxy git libnss-unknown openssh-client; \
    rm -rf /var/lib/apt/lists/*; \
    echo 'argocd:x:999:999::/tmp:/usr/sbin/nologin' >>/etc/passwd; \
    install -d -m 1777 /home/argocd/cmp-server/plugins; \
    ln -s helm /usr/local/bin/helm4; \
    ln -s ytt-cmp /usr/local/bin/ytt
COPY --from=tools /tools/helm /tools/helm3 /tools/kustomize /tools/sops /usr/local/bin/
COPY --from=build /out/usr/local/bin/ytt-cmp /usr/local/bin/
# The chart's extraBinaries come first, so that one can replace Helm. Only /tmp is writable for every UID.
ENV PATH=/opt/ytt-cmp/bin:/usr/local/bin:/usr/bin:/bin HOME=/tmp
USER 999:999
ENTRYPOINT ["ytt-cmp"]
CMD ["serve"]
