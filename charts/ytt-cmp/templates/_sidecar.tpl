{{/*
What a repo-server's Pod gains, for the policy and for every snippet: container, initContainers, volumes and
imagePullSecrets. They add the sockets' volume and the UID, which depend on the installer.
*/}}
{{- define "ytt-cmp.sidecar" -}}
{{- $values := .Values }}
{{- $storage := include "ytt-cmp.storage" . | fromYamlArray }}
{{- /* The operator's resource takes a fraction only as text. */}}
{{- $resources := default dict $values.resources | deepCopy }}
{{- range $amounts := $resources }}
{{- range $name, $amount := $amounts }}{{ $_ := set $amounts $name (toJson $amount | trimAll `"`) }}{{ end }}
{{- end }}
container:
  name: ytt-cmp
  image: {{ include "ytt-cmp.image" . | quote }}
  imagePullPolicy: {{ $values.image.pullPolicy }}
  env:
    {{- $own := include "ytt-cmp.variables" . | fromYaml }}
    {{- range $values.env }}{{ $own = omit $own .name }}{{ end }}
    {{- range $name, $value := $own }}
    {{- if $value }}
    - {{ dict "name" $name "value" $value | toJson }}
    {{- end }}
    {{- end }}
    {{- range $values.env }}
    - {{ toJson . }}
    {{- end }}
  {{- $envFrom := default list $values.envFrom }}
  {{- if and $values.vault.address $values.vault.credentialsSecret }}
  {{- $envFrom = prepend $envFrom (dict "secretRef" (dict "name" $values.vault.credentialsSecret)) }}
  {{- end }}
  {{- with $envFrom }}
  envFrom: {{ toJson . }}
  {{- end }}
  ports:
    - {name: ytt-cmp-http, containerPort: {{ int $values.port }}}
  {{- range $probe, $path := dict "livenessProbe" "/live" "readinessProbe" "/ready" }}
  {{- $settings := get $values $probe | default dict }}
  {{- if $settings.enabled }}
  {{ $probe }}: {{ set (omit $settings "enabled") "httpGet" (dict "path" $path "port" "ytt-cmp-http") | toJson }}
  {{- end }}
  {{- end }}
  resources: {{ toJson $resources }}
  securityContext: {{ default dict $values.securityContext | toJson }}
  volumeMounts:
    {{- range $storage }}
    - {{ omit . "source" | toJson }}
    {{- end }}
    {{- range $values.extraVolumeMounts }}
    - {{ toJson . }}
    {{- end }}
{{- with $values.extraBinaries }}
initContainers:
  {{- range $index, $name := keys . | sortAlpha }}
  {{- $binary := get $values.extraBinaries $name }}
  - name: ytt-cmp-binary-{{ $index }}
    image: {{ quote $binary.image }}
    command: {{ list "cp" "-f" $binary.path (print "/opt/ytt-cmp/bin/" $name) | toJson }}
    resources: {{ toJson $resources }}
    securityContext: {{ default dict $values.securityContext | toJson }}
    volumeMounts:
      - {name: ytt-cmp-bin, mountPath: /opt/ytt-cmp/bin}
  {{- end }}
{{- end }}
volumes:
  {{- range $storage }}
  - {{ set .source "name" .name | toJson }}
  {{- end }}
  {{- range $values.extraVolumes }}
  - {{ toJson . }}
  {{- end }}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "ytt-cmp.image" -}}
{{- $image := .Values.image }}
{{- required "set image.repository: docs/install.md says how to build and push the image" $image.repository }}
{{- if $image.digest }}@{{ $image.digest }}{{ else }}:{{ $image.tag | default .Chart.AppVersion }}{{ end }}
{{- end }}

{{/* Variables and not flags, so that `ytt-cmp check` in the container sees them too. Empty ones are left out. */}}
{{- define "ytt-cmp.variables" -}}
YTT_CMP_HTTP_ADDR: ":{{ int .Values.port }}"
YTT_CMP_ENABLE: {{ join "," .Values.enable | quote }}
{{- if .Values.privateCAs }}
SSL_CERT_DIR: /etc/ssl/certs:/etc/ytt-cmp/authorities
{{- end }}
{{- if .Values.fetchRepositories }}
YTT_CMP_FETCH_REPOSITORIES: "true"
{{- end }}
{{- with .Values.packages }}
{{- $rules := list }}
{{- range $project, $prefixes := .allowFetch }}
{{- range $prefixes }}{{ $rules = append $rules (print $project "=" .) }}{{ end }}
{{- end }}
YTT_CMP_ALLOW_FETCH: {{ join "," $rules | quote }}
YTT_CMP_PACKAGE_CACHE_SIZE: {{ include "ytt-cmp.text" .cacheSize }}
YTT_CMP_MAX_PACKAGE_SIZE: {{ include "ytt-cmp.text" .maxSize }}
{{- end }}
{{- if or .Values.fetchRepositories (default dict .Values.packages).allowFetch }}
{{- with .Values.git }}
{{- $paths := list }}
{{- range .repositorySecrets }}{{ $paths = append $paths (print "/etc/ytt-cmp/git-secrets/" .) }}{{ end }}
YTT_CMP_GIT_CREDENTIALS: {{ join "," $paths | quote }}
YTT_CMP_GIT_CACHE_SIZE: {{ include "ytt-cmp.text" .cacheSize }}
{{- end }}
{{- end }}
{{- with .Values.toolCache }}
YTT_CMP_TOOL_CACHE_SIZE: {{ include "ytt-cmp.text" .size }}
YTT_CMP_TOOL_CACHE_AGE: {{ include "ytt-cmp.text" .maxAgeSeconds }}
{{- end }}
{{- with .Values.helm }}
YTT_CMP_HELM_REPOS: {{ join "," .allowedRepositories | quote }}
{{- $paths := list }}
{{- range .repositorySecrets }}{{ $paths = append $paths (print "/etc/ytt-cmp/helm-secrets/" .) }}{{ end }}
{{- if .repositoriesFileSecret }}{{ $paths = append $paths "/etc/ytt-cmp/helm/repositories.yaml" }}{{ end }}
YTT_CMP_HELM_CREDENTIALS: {{ join "," $paths | quote }}
{{- end }}
{{- with .Values.vault }}
{{- if .address }}
VAULT_ADDR: {{ quote .address }}
VAULT_NAMESPACE: {{ quote .namespace }}
AVP_AUTH_TYPE: {{ .authType }}
AVP_MOUNT_PATH: {{ quote .mountPath }}
{{- if eq .authType "k8s" }}
AVP_K8S_ROLE: {{ required "set vault.role, or another vault.authType" .role | quote }}
AVP_K8S_TOKEN_PATH: /etc/ytt-cmp/vault/token
{{- else if not (or .credentialsSecret $.Values.env $.Values.envFrom) }}
{{- fail (print "set vault.credentialsSecret for vault.authType " .authType) }}
{{- end }}
{{- end }}
{{- $rules := list }}
{{- range $project, $prefixes := .allowedPaths }}
{{- range $prefixes }}{{ $rules = append $rules (print $project "=" .) }}{{ end }}
{{- end }}
YTT_CMP_VAULT_PATHS: {{ join "," $rules | quote }}
{{- end }}
{{- $sops := default dict .Values.sops }}
{{- $ageKeys := list }}
{{- range $index, $project := default dict $sops.ageKeys | keys | sortAlpha }}
{{- $ageKeys = append $ageKeys (print $project "=/etc/ytt-cmp/age/" $index) }}
{{- end }}
YTT_CMP_SOPS_AGE_KEYS: {{ join "," $ageKeys | quote }}
YTT_CMP_SOPS_KEY_TYPES: {{ join "," $sops.keyTypes | quote }}
{{- $vaultFills := and .Values.vault.address (not (has "hc_vault" (default list $sops.keyTypes))) }}
{{- if gt (list $vaultFills .Values.mountedSecrets $sops.fillsPlaceholders | compact | len) 1 }}
{{- fail "placeholders have one store: set only one of vault.address, mountedSecrets and sops.fillsPlaceholders" }}
{{- else if .Values.mountedSecrets }}
AVP_TYPE: directory
YTT_CMP_SECRET_DIR: /etc/ytt-cmp/secrets
{{- else if $sops.fillsPlaceholders }}
AVP_TYPE: sops
{{- end }}
{{- $hasRule := .Values.vault.allowedPaths }}
{{- range .Values.env }}
{{- if and (has .name (list "YTT_CMP_VAULT_PATHS" "AVP_PATH_VALIDATION")) (or .value .valueFrom) }}{{ $hasRule = true }}{{ end }}
{{- end }}
{{- if and (or .Values.vault.address .Values.mountedSecrets) (not $hasRule) }}
{{- $own := .Values.mountedSecrets | empty | ternary "secret/data/{project}" "{project}" }}
{{- fail (printf `set vault.allowedPaths, which says who may read what in the secret store: {"*": [%q]} gives each project its own secrets, and {"*": ["*"]} gives every project all of them` $own) }}
{{- end }}
{{- end }}

{{/* The sidecar's own volumes: each is a mount, with the volume's `source`. */}}
{{- define "ytt-cmp.storage" -}}
- name: ytt-cmp-tmp
  mountPath: /tmp
  source: {emptyDir: {{ default dict .Values.tmp | toJson }}}
- name: ytt-cmp-plugins
  mountPath: /home/argocd/cmp-server/config
  readOnly: true
  source: {configMap: {name: ytt-cmp-plugins, optional: true}}
- name: ytt-cmp-argocd-tls
  mountPath: /app/config/tls
  readOnly: true
  source: {configMap: {name: argocd-tls-certs-cm, optional: true}}
{{- if .Values.extraBinaries }}
- name: ytt-cmp-bin
  mountPath: /opt/ytt-cmp/bin
  readOnly: true
  source: {emptyDir: {}}
{{- end }}
{{- with .Values.privateCAs }}
- name: ytt-cmp-authorities
  mountPath: /etc/ytt-cmp/authorities
  readOnly: true
  source:
    projected:
      sources:
        {{- range $index, $authority := . }}
        - {{ if .secret }}secret{{ else }}configMap{{ end }}:
            name: {{ .secret | default .configMap | quote }}
            items: [{key: {{ quote .key }}, path: {{ $index }}.crt}]
        {{- end }}
{{- end }}
{{- if or .Values.fetchRepositories (default dict .Values.packages).allowFetch }}
- name: ytt-cmp-argocd-ssh
  mountPath: /app/config/ssh
  readOnly: true
  source: {configMap: {name: argocd-ssh-known-hosts-cm, optional: true}}
{{- if .Values.fetchRepositories }}
- name: ytt-cmp-askpass
  mountPath: /run/ytt-cmp-askpass
  source: {emptyDir: {}}
{{- end }}
{{- range $index, $name := (default dict .Values.git).repositorySecrets }}
- name: ytt-cmp-git-secret-{{ $index }}
  mountPath: /etc/ytt-cmp/git-secrets/{{ $name }}
  readOnly: true
  source: {secret: {secretName: {{ quote $name }}}}
{{- end }}
{{- end }}
{{- range $index, $name := .Values.helm.repositorySecrets }}
- name: ytt-cmp-helm-secret-{{ $index }}
  mountPath: /etc/ytt-cmp/helm-secrets/{{ $name }}
  readOnly: true
  source: {secret: {secretName: {{ quote $name }}}}
{{- end }}
{{- with .Values.helm.repositoriesFileSecret }}
- name: ytt-cmp-helm
  mountPath: /etc/ytt-cmp/helm
  readOnly: true
  source: {secret: {secretName: {{ quote . }}}}
{{- end }}
{{- with (default dict .Values.sops).ageKeys }}
{{- $ageKeys := . }}
- name: ytt-cmp-age
  mountPath: /etc/ytt-cmp/age
  readOnly: true
  source:
    projected:
      sources:
        {{- range $index, $project := keys . | sortAlpha }}
        {{- $entry := get $ageKeys $project }}
        - secret: {name: {{ quote $entry.secret }}, items: [{key: {{ quote $entry.key }}, path: {{ quote $index }}}]}
        {{- end }}
{{- end }}
{{- range $index, $name := default dict .Values.mountedSecrets | keys | sortAlpha }}
- name: ytt-cmp-secret-{{ $index }}
  mountPath: /etc/ytt-cmp/secrets/{{ $name }}
  readOnly: true
  source: {{ get $.Values.mountedSecrets $name | toJson }}
{{- end }}
{{- with .Values.vault }}
{{- if and .address (eq .authType "k8s") }}
{{- /* Most installers do not mount the ServiceAccount's token. */}}
- name: ytt-cmp-vault
  mountPath: /etc/ytt-cmp/vault
  readOnly: true
  source:
    projected:
      sources:
        - serviceAccountToken:
            path: token
            {{- with .audience }}
            audience: {{ quote . }}
            {{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* What the repo-server's own container gains: env and volumeMounts. */}}
{{- define "ytt-cmp.repoServer" -}}
{{- if .Values.fetchRepositories }}
env:
  # Leaves the root's hidden entries and .git/HEAD, since an upload needs at least one file.
  - {name: ARGOCD_REPO_SERVER_PLUGIN_TAR_EXCLUSIONS, value: "[^.]*;.git/[^H]*"}
  # Not beside the plugins' sockets, where the repo-server would take it for one.
  - {name: ARGOCD_ASK_PASS_SOCK, value: /run/ytt-cmp-askpass/askpass.sock}
volumeMounts:
  - {name: ytt-cmp-askpass, mountPath: /run/ytt-cmp-askpass}
{{- end }}
{{- end }}

{{/* Where a repo-server looks for sockets, unless it is told otherwise, and where the sidecar puts them. */}}
{{- define "ytt-cmp.socketDirectory" -}}
/home/argocd/cmp-server/plugins
{{- end }}
