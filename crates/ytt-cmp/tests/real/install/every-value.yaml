image:
  repository: registry.example.com/ytt-cmp
  tag: ignored
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
  pullPolicy: Always
  pullSecrets: [mirror, private]
enable: [helm-ytt, show-env]
plugins:
  previews:
    version: v1
    steps:
      - ytt: {inline: {app.yml: "#@ name = 'from-' + 'steps'\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: #@ name\n"}}
fetchRepositories: true
git: {repositorySecrets: [monorepo], cacheSize: 500000000}
packages:
  allowFetch: {"*": [registry.example.com/packages], retail: ["git@git.example.com:retail"]}
  cacheSize: 256Mi
  maxSize: 32Mi
toolCache: {size: 0, maxAgeSeconds: 3600}
extraBinaries:
  sops: {image: "registry.example.com/sops:3", path: /usr/bin/sops}
  helm: {image: "registry.example.com/helm:3", path: /usr/bin/helm}
resources:
  limits: {cpu: 1.5, memory: 2Gi}
port: 9000
livenessProbe: {enabled: false}
readinessProbe: {periodSeconds: 7}
securityContext: {readOnlyRootFilesystem: false, runAsUser: 1000000}
tmp: {sizeLimit: 1Gi}
env:
  - {name: YTT_CMP_HTTP_ADDR, value: "127.0.0.1:9000"}
  - {name: AWKWARD, value: "a \"quoted\" \\ <é🙂> {{ .Values }}\n\n'line'}) + [\t"}
  - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
envFrom: [{configMapRef: {name: proxy}}]
extraVolumes: [{name: scripts, configMap: {name: scripts, defaultMode: 0755}}]
extraVolumeMounts: [{name: scripts, mountPath: /scripts}]
privateCAs: [{configMap: company, key: ca.crt}, {secret: vault-tls, key: ca.crt}]
helm:
  repositorySecrets: [charts.example.com]
  repositoriesFileSecret: repositories
  allowedRepositories: ["https://charts.example.com", "oci://registry.example.com"]
vault:
  address: https://127.0.0.1:8200
  namespace: platform
  mountPath: auth/cluster
  role: argocd
  audience: vault
  credentialsSecret: vault
  allowedPaths: {retail: [secret/data/retail, secret/data/shared], "*": ["secret/data/{project}"]}
sops:
  ageKeys: {retail: {secret: retail-age, key: keys.txt}, "*": {secret: shared-age, key: age.agekey}}
  keyTypes: [age, hc_vault]
mountedSecrets:
  retail/db: {secret: {secretName: retail-db}}
  cloud: {csi: {driver: secrets-store.csi.k8s.io, readOnly: true, volumeAttributes: {secretProviderClass: retail}}}
podMonitor: {enabled: true, interval: 1m, labels: {release: prometheus}}
