{{- if not .Values.snippet }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: ytt-cmp-plugins
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "ytt-cmp.labels" . | nindent 4 }}
{{- $files := dict }}
{{- range $name, $spec := .Values.plugins }}
{{- $definition := dict "apiVersion" "argoproj.io/v1alpha1" "kind" "ConfigManagementPlugin" "metadata" (dict "name" $name) "spec" $spec }}
{{- $_ := set $files (print $name ".yaml") (print (toYaml $definition) "\n") }}
{{- end }}
data: {{ toJson $files }}
{{- end }}
