{{- define "ytt-cmp.labels" -}}
app.kubernetes.io/name: ytt-cmp
app.kubernetes.io/instance: {{ quote .Release.Name }}
app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The newest version of MutatingAdmissionPolicy that the cluster serves. */}}
{{- define "ytt-cmp.policyApi" -}}
{{- $api := "" }}
{{- range list "v1alpha1" "v1beta1" "v1" }}
{{- $version := print "admissionregistration.k8s.io/" . }}
{{- if $.Capabilities.APIVersions.Has (print $version "/MutatingAdmissionPolicy") }}{{ $api = $version }}{{ end }}
{{- end }}
{{- required `this cluster does not serve MutatingAdmissionPolicy, with which the chart adds the sidecar.
Use a snippet instead: deploy/ has one for argo-helm, Bitnami's chart, the operator and Kustomize, and
"helm template --set snippet=NAME" makes one from your values. See docs/install.md#snippets.
If it does serve it, give "helm template" --api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy` $api }}
{{- end }}

{{/* A number or a string as a quoted string. `quote` would print a large number with an exponent. */}}
{{- define "ytt-cmp.text" -}}
{{- if kindIs "invalid" . }}""{{ else }}{{ toJson . | trimAll `"` | quote }}{{ end }}
{{- end }}

{{/* The only item of a list, as a CEL literal. A map or a list must hold one type, hence dyn(). */}}
{{- define "ytt-cmp.cel" -}}
{{- $value := index . 0 }}
{{- $items := list }}
{{- if kindIs "map" $value }}
{{- range $key, $item := $value }}
{{- $items = append $items (printf "%s: %s" (toJson $key) (include "ytt-cmp.cel" (list $item))) }}
{{- end }}
{{- printf "dyn({%s})" (join ", " $items) }}
{{- else if kindIs "slice" $value }}
{{- range $value }}{{ $items = append $items (include "ytt-cmp.cel" (list .)) }}{{ end }}
{{- printf "dyn([%s])" (join ", " $items) }}
{{- else }}
{{- printf "dyn(%s)" (toJson $value) }}
{{- end }}
{{- end }}

{{/* The rule that opens the sidecar's port, if it is to be opened. */}}
{{- define "ytt-cmp.ingressRule" -}}
{{- $policy := default dict .Values.networkPolicy }}
{{- if $policy.enabled }}
from: {{ required "set networkPolicy.from" $policy.from | toJson }}
ports: [{port: {{ int .Values.port }}, protocol: TCP}]
{{- end }}
{{- end }}
