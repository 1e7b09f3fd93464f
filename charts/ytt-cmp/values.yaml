image:
  # Required. docs/install.md says how to build and push the image.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets, added to the Pod's own.
  pullSecrets: []

# Adds the sidecar to new repo-server Pods with a MutatingAdmissionPolicy.
# With false, the chart installs only the plugins' ConfigMap, the PodMonitor and the NetworkPolicy, for a sidecar from a snippet.
inject: true

# For `helm template` only: prints the sidecar for argo-helm, bitnami, operator or kustomize, and nothing else.
snippet: ""

repoServer:
  # What the repo-server's container may be called. Add argo-helm's repoServer.name if you changed it.
  containerNames: [argocd-repo-server, repo-server]

# Bundled plugins to serve beside ytt, such as helm-ytt.
enable: []

# Your own plugins: each name with the `spec` of its definition. A change needs no restart.
plugins: {}
#  previews:
#    steps:
#      - helm: {}
#      - ytt: {files: [overlays]}

# The sidecar fetches each commit itself, and the repo-server uploads next to nothing. For large repositories.
# The Pod is not ready while it has another plugin sidecar, which would get no files: see docs/operations.md#large-repositories.
fetchRepositories: false
git:
  # Names of Argo CD repository and repo-creds Secrets. SSH, client certificates and discovery need them.
  repositorySecrets: []
  # How much of /tmp the copies may take. The default is 2Gi.
  cacheSize: ""

# For `fetch` steps. Their logins are git.repositorySecrets, and for images also helm.repositorySecrets.
packages:
  # Each Argo CD project, or "*" for any, with the prefixes that it may fetch from. By default nothing is fetched.
  allowFetch: {}
  #  "*": [https://git.example.com/platform, registry.example.com/packages]
  #  retail: ["git@git.example.com:retail"]
  # How much of /tmp they may take. The default is 512Mi.
  cacheSize: ""
  # The size of one package. The default is 64Mi.
  maxSize: ""

# Helm and Kustomize are not run again for an app whose inputs did not change. 0 for either turns that off.
toolCache:
  # The default is 128Mi, or an eighth of the memory limit if that is less.
  size: ""
  # The default is a day.
  maxAgeSeconds: ""

# Programs to copy from other images, which must have `cp`. They come first on the PATH.
extraBinaries: {}
#  jq: {image: registry.example.com/jq:1, path: /usr/local/bin/jq}

# The sidecar stays within the memory limit: calls wait when it is used up.
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 1Gi}

# For probes and metrics. No other container of the Pod may use it.
port: 8099
livenessProbe:
  enabled: true
  periodSeconds: 20
  timeoutSeconds: 5
  failureThreshold: 3
readinessProbe:
  enabled: true
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 3

# Yours are merged over these: false replaces true, and null removes a key.
# Without runAsUser, the sidecar runs as the repo-server's user.
securityContext:
  runAsNonRoot: true
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}

# The volume of the sidecar's own /tmp, as an emptyDir: sizeLimit and medium.
tmp: {}

# As in a container. Every flag of `serve` is a variable, and an entry replaces the chart's of that name.
env: []
#  - {name: YTT_CMP_LOG_LEVEL, value: debug}
envFrom: []
extraVolumes: []
extraVolumeMounts: []

# Trusted for chart repositories and Vault, beside the public authorities and those of argocd-tls-certs-cm.
privateCAs: []
#  - {configMap: company-ca, key: ca.crt}
#  - {secret: vault-tls, key: ca.crt}

helm:
  # Names of Argo CD repository Secrets.
  repositorySecrets: []
  # The name of a Secret whose key repositories.yaml is Helm's file.
  repositoriesFileSecret: ""
  # The only chart repositories that may be reached, as URL prefixes. Empty allows any.
  allowedRepositories: []

vault:
  # Turns Vault on.
  address: ""
  namespace: ""
  # k8s, token, approle, github, userpass or cert.
  authType: k8s
  # The login's mount, if it is not the default one.
  mountPath: ""
  # For k8s: the role that trusts the repo-server's ServiceAccount, and the audience that it expects.
  role: ""
  audience: ""
  # For the others: the name of a Secret of variables, such as VAULT_TOKEN, or AVP_ROLE_ID and AVP_SECRET_ID.
  credentialsSecret: ""
  # The only paths that each Argo CD project may read. Vault and mountedSecrets need at least one rule.
  # "*" is any project, and ["*"] any path.
  allowedPaths: {}
  #  retail: [secret/data/retail]
  #  "*": ["secret/data/{project}"]

sops:
  # Each Argo CD project, or "*" for any, with the Secret that holds its age keys or an SSH key.
  ageKeys: {}
  #  retail: {secret: retail-age, key: keys.txt}
  # The kinds of key that a file may name. Empty allows only age.
  keyTypes: []
  # Placeholders name encrypted files of the repository, as with AVP_TYPE=sops.
  fillsPlaceholders: false

# Volumes that fill placeholders: <path:NAME#KEY> is the file KEY of the volume NAME. They need vault.allowedPaths.
mountedSecrets: {}
#  retail/db: {secret: {secretName: retail-db}}
#  retail/cloud: {csi: {driver: secrets-store.csi.k8s.io, readOnly: true, volumeAttributes: {secretProviderClass: retail}}}

podMonitor:
  enabled: false
  interval: 30s
  labels: {}

# Every installer has a NetworkPolicy for the repo-server, which closes `port` to Prometheus. This opens it again.
networkPolicy:
  enabled: true
  # Who may connect, as in a NetworkPolicy. The default is what the installers allow for their own metrics.
  from: [{namespaceSelector: {}}]
  # The chart finds the installer's policy in the cluster. `helm template` and Argo CD cannot, so give them the
  # repo-server's labels here. Do so only while that policy exists: ours alone would close every other port.
  podLabels: {}
  #  app.kubernetes.io/name: argocd-repo-server
