{{- with .Values.snippet }}
{{- $sidecar := include "ytt-cmp.sidecar" $ | fromYaml }}
{{- $server := include "ytt-cmp.repoServer" $ | fromYaml }}
{{- $rule := include "ytt-cmp.ingressRule" $ | fromYaml }}
{{- $sockets := dict "name" "plugins" "mountPath" (include "ytt-cmp.socketDirectory" $) }}
{{- $_ := set $sidecar.container "volumeMounts" (prepend $sidecar.container.volumeMounts $sockets) }}
{{- /* The operator gets none, since OpenShift assigns the UID. */}}
{{- with get (dict "argo-helm" 999 "kustomize" 999 "bitnami" 1001) . }}
{{- $user := . }}
{{- range append (default list $sidecar.initContainers) $sidecar.container }}
{{- if not (hasKey .securityContext "runAsUser") }}{{ $_ := set .securityContext "runAsUser" $user }}{{ end }}
{{- end }}
{{- end }}
{{- $lists := dict "containers" (list $sidecar.container) "initContainers" $sidecar.initContainers "volumes" $sidecar.volumes }}
{{- /* Both charts pass containers through tpl, which must leave the braces in a value alone. */}}
{{- $escaped := toJson $lists | replace "{{" "{{`{{`}}" | fromJson }}
{{- if or $.Values.plugins $.Values.podMonitor.enabled }}
# `plugins` and `podMonitor` are not in here: also install the chart, with these values and inject=false.
{{- end }}
{{- if $.Values.fetchRepositories }}
# With fetchRepositories, every other plugin sidecar of this repo-server would get almost no files, so the Pod is
# not ready while one answers. Move their definitions into this sidecar, and remove them, first.
{{- end }}

{{- if eq . "argo-helm" }}
# Values for argo-helm's argo-cd chart. Helm replaces lists, so add these items to any that you have.
repoServer:
  extraContainers: {{- toYaml $escaped.containers | nindent 4 }}
  {{- with $escaped.initContainers }}
  initContainers: {{- toYaml . | nindent 4 }}
  {{- end }}
  volumes: {{- toYaml $lists.volumes | nindent 4 }}
  {{- with $sidecar.imagePullSecrets }}
  imagePullSecrets: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- with $server.env }}
  env: {{- rest . | toYaml | nindent 4 }}
  volumeMounts: {{- toYaml $server.volumeMounts | nindent 4 }}
{{- /* That chart sets the exclusions' variable from this key, after those of `env`. */}}
configs:
  params:
    reposerver.plugin.tar.exclusions: {{ quote (first .).value }}
{{- end }}
{{- with $rule }}
# Opens the metrics port, if the chart makes its own NetworkPolicy. Ours alone would close the other ports.
extraObjects:
  - |
    {{ `{{- if or .Values.global.networkPolicy.create (.Values.repoServer.networkPolicy).create }}` }}
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata:
      name: ytt-cmp-metrics
      namespace: {{ `{{ .Values.namespaceOverride | default .Release.Namespace }}` }}
    spec:
      podSelector:
        matchLabels: {{ `{{- include "argo-cd.selectorLabels" (dict "context" . "name" .Values.repoServer.name) | nindent 6 }}` }}
      policyTypes: [Ingress]
      ingress: {{- list . | toYaml | nindent 8 }}
    {{ `{{- end }}` }}
{{- end }}

{{- else if eq . "bitnami" }}
# Values for Bitnami's argo-cd chart. Helm replaces lists, so add these items to any that you have.
repoServer:
  sidecars: {{- toYaml $escaped.containers | nindent 4 }}
  {{- with $escaped.initContainers }}
  initContainers: {{- toYaml . | nindent 4 }}
  {{- end }}
  extraVolumes: {{- prepend $escaped.volumes (dict "name" "plugins" "emptyDir" dict) | toYaml | nindent 4 }}
  extraVolumeMounts: {{- prepend (default list $server.volumeMounts) $sockets | toYaml | nindent 4 }}
  {{- with $server.env }}
  extraEnvVars: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- with $rule }}
  networkPolicy:
    extraIngress: {{- list . | toYaml | nindent 6 }}
  {{- end }}
{{- with $.Values.image.pullSecrets }}
image:
  pullSecrets: {{- toYaml . | nindent 4 }}
{{- end }}

{{- else if eq . "operator" }}
# For the Argo CD operator and OpenShift GitOps. Add spec.repo to your own ArgoCD resource.
{{- with $.Values.image.pullSecrets }}
# It has no field for pull secrets: add {{ join ", " . }} to the repo-server's ServiceAccount.
{{- end }}
{{- if $rule }}
# This resource cannot open the metrics port in the operator's NetworkPolicy. The chart does, installed with inject=false.
{{- end }}
apiVersion: argoproj.io/v1beta1
kind: ArgoCD
metadata:
  name: argocd
spec:
  repo:
    sidecarContainers: {{- toYaml $lists.containers | nindent 6 }}
    {{- with $lists.initContainers }}
    initContainers: {{- toYaml . | nindent 6 }}
    {{- end }}
    volumes: {{- toYaml $lists.volumes | nindent 6 }}
    {{- with $server }}
    {{- toYaml . | nindent 4 }}
    {{- end }}

{{- else }}
# A Kustomize component for Argo CD's plain manifests.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  # Appended, since a merge would make the sidecar the Pod's first container, and so kubectl's default.
  - target: {kind: Deployment, name: argocd-repo-server}
    patch: |-
      - op: add
        path: /spec/template/spec/containers/-
        value: {{- toYaml $sidecar.container | nindent 10 }}
  {{- with $server.env }}
  {{- /* The manifests take the exclusions from a ConfigMap, and a variable cannot have both. */}}
  {{- range . }}{{ $_ := set . "valueFrom" nil }}{{ end }}
  {{- $_ := set $sidecar "containers" (list (set $server "name" "argocd-repo-server")) }}
  {{- end }}
  - patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: argocd-repo-server
      spec:
        template:
          spec: {{- omit $sidecar "container" | toYaml | nindent 12 }}
    target: {kind: Deployment, name: argocd-repo-server}
  {{- with $rule }}
  # Opens the metrics port.
  - target: {kind: NetworkPolicy, name: argocd-repo-server-network-policy}
    patch: |-
      - op: add
        path: /spec/ingress/-
        value: {{- toYaml . | nindent 10 }}
  {{- end }}
{{- end }}
{{- end }}
