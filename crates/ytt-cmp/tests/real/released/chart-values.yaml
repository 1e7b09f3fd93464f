# Every key of format version 1. Each text that starts with `kept-` must reach the manifests.
global: {}
enabled: true
image:
  repository: registry.example.com/kept-repository
  tag: hidden-by-the-digest
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
  pullPolicy: Always
  pullSecrets: [kept-pull-secret]
inject: true
snippet: ""
repoServer:
  containerNames: [kept-container]
enable: [avp-helm, helm-ytt, kustomize-helm, kustomized-helm, show-env, ytt, ytt-auto, ytt-helm]
plugins:
  kept-pipeline:
    steps: [ytt: {files: [kept-files]}]
  kept-script:
    init: {command: [kept-init], args: [kept-init-argument]}
    generate: {command: [kept-generate], args: [kept-generate-argument]}
extraBinaries:
  kept-program: {image: registry.example.com/kept-image, path: /kept-path}
resources:
  requests: {cpu: 50m, example.com/kept-request: 1}
  limits: {memory: 2Gi, example.com/kept-limit: 1}
port: 9000
livenessProbe: {enabled: true, initialDelaySeconds: 1, periodSeconds: 2, timeoutSeconds: 3, failureThreshold: 4}
readinessProbe: {enabled: true, initialDelaySeconds: 1, periodSeconds: 2, timeoutSeconds: 3, failureThreshold: 4}
securityContext:
  allowPrivilegeEscalation: false
  appArmorProfile: {type: Localhost, localhostProfile: kept-apparmor}
  capabilities: {drop: [ALL]}
  privileged: false
  procMount: Default
  readOnlyRootFilesystem: true
  runAsGroup: 1000
  runAsNonRoot: true
  runAsUser: 1000
  seLinuxOptions: {user: kept-selinux}
  seccompProfile: {type: Localhost, localhostProfile: kept-seccomp}
tmp: {medium: Memory, sizeLimit: 1Gi}
env:
  - {name: TEXT, value: kept-value}
  - {name: REFERENCE, valueFrom: {secretKeyRef: {name: kept-reference, key: key}}}
envFrom:
  - configMapRef: {name: kept-variables}
  - secretRef: {name: kept-secret-variables}
extraVolumes: [{name: scripts, configMap: {name: kept-volume}}]
extraVolumeMounts: [{name: scripts, mountPath: /kept-mount}]
privateCAs:
  - {configMap: kept-authority, key: kept-key}
  - {secret: kept-secret-authority, key: kept-secret-key}
helm:
  repositorySecrets: [kept-repository-secret]
  repositoriesFileSecret: kept-repositories-file
  allowedRepositories: ["https://example.com/kept-charts"]
vault:
  address: https://example.com/kept-vault
  namespace: kept-namespace
  authType: k8s
  mountPath: auth/kept-login
  role: kept-role
  audience: kept-audience
  credentialsSecret: kept-credentials
  allowedPaths: {kept-project: [secret/data/kept-prefix]}
podMonitor:
  enabled: true
  interval: 1m
  labels: {release: kept-label}
fetchRepositories: true
git:
  repositorySecrets: [kept-git-secret]
  cacheSize: 512Mi
packages:
  allowFetch: {kept-fetching-project: [https://kept-fetch-prefix]}
  cacheSize: 512Mi
  maxSize: 64Mi
toolCache: {size: 64Mi, maxAgeSeconds: 3600}
sops:
  ageKeys: {kept-sops-project: {secret: kept-age-secret, key: kept-age-key}}
  keyTypes: [age]
  fillsPlaceholders: false
mountedSecrets: {}
networkPolicy:
  enabled: true
  from: [{podSelector: {matchLabels: {app: kept-scraper}}}]
  podLabels: {app: kept-repo-server}
