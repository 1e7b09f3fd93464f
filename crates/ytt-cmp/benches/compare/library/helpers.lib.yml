#@ load("@ytt:data", "data")

#@ def selector():
app.kubernetes.io/name: #@ data.values.name
#@ end

#@ def metadata():
name: #@ data.values.name
labels:
  app.kubernetes.io/name: #@ data.values.name
  app.kubernetes.io/version: #@ data.values.image.tag
#@ end

#@ def probe(path):
httpGet:
  path: #@ path
  port: http
periodSeconds: 10
#@ end
