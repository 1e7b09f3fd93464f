apiVersion: example.com/v1
kind: Settings
metadata:
  name: shop
spec: {{ toJson .Values }}
---
apiVersion: v1
kind: Secret
metadata:
  name: files
data:
  {{- range list "db.env" "cache.ini" "keystore.bin" }}
  {{ . }}: {{ $.Files.Get . | b64enc }}
  {{- end }}
