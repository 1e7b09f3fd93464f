apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  annotations:
    example.com/kube-version: {{ .Capabilities.KubeVersion.Version | quote }}
    example.com/monitored: {{ .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" | quote }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        #@ a comment that ytt must not take for code
        - name: shop
          image: shop:1.0
          args: [{{ printf "--host=%s" .Values.host | quote }}]
