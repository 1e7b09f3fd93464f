{{- $rule := include "ytt-cmp.ingressRule" . | fromYaml }}
{{- if and $rule (not .Values.snippet) }}
{{- /* A Pod that any policy selects takes only what is allowed, so this one selects no Pod that was open. */}}
{{- $selector := dict }}
{{- $owner := dict }}
{{- with .Values.networkPolicy.podLabels }}
{{- $selector = dict "matchLabels" . }}
{{- else }}
{{- range (lookup "networking.k8s.io/v1" "NetworkPolicy" .Release.Namespace "").items }}
{{- if and (regexMatch "repo-server(-network-policy)?$" .metadata.name) (has "Ingress" .spec.policyTypes) }}
{{- $selector = .spec.podSelector }}
{{- $owner = dict "apiVersion" "networking.k8s.io/v1" "kind" "NetworkPolicy" "name" .metadata.name "uid" .metadata.uid }}
{{- end }}
{{- end }}
{{- end }}
{{- if $selector }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ytt-cmp
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "ytt-cmp.labels" . | nindent 4 }}
  {{- with $owner }}
  # It is deleted with the installer's policy, without which it would close the repo-server's own ports.
  ownerReferences: [{{ toJson . }}]
  {{- end }}
spec:
  podSelector: {{ toJson $selector }}
  policyTypes: [Ingress]
  ingress: [{{ toJson $rule }}]
{{- end }}
{{- end }}
