# Every key of .ytt-cmp/fleet.yaml. A release may add one, but never change or drop one.
version: 1
app: [.argocd]
repo: ["https://git.example.com/deploy.git=."]
branch: main
clusters: argocd/clusters.yaml
generatorParameters: [argocd/parameters.yaml]
argocdNamespace: argocd
argocdCm: argocd/cm.yaml
kubeVersion: "1.34"
kubeApiVersions: [v1, monitoring.coreos.com/v1]
select: ["sh*", cart]
selector: tier in (prod, test)
enable: [show-env]
plugins: [argocd/plugins]
offline: true
helmRepos: ["https://charts.example.com/"]
allowRemoteBases: true
allowUnrestrictedKustomize: false
allowOobSymlinks: true
maxRenderTime: 300
maxRenderMemory: 2Gi
maxOutputSize: 128Mi
maxCallDepth: 500
maxNesting: 200
maxAliasNodes: 100000
context: 0
ignore: ["helm.sh/chart: ", "^- checksum"]
title: Production
skipBroken: true
maxCommentSize: 30000
