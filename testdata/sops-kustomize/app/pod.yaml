apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: example.com/web
      envFrom:
        - secretRef: {name: hashed}
        - secretRef: {name: files}
