#@ load("@ytt:data", "data")
---
apiVersion: v1
kind: Service
metadata:
  name: #@ data.values.name
spec:
  selector:
    app: #@ data.values.name
  ports:
    - port: #@ data.values.port
