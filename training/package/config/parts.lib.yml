#@ load("@ytt:data", "data")
#@ load("names.star", "full_name", "labels")

#@ def header(component, suffix=""):
name: #@ full_name("library", component, suffix)
namespace: #@ data.values.namespace
labels: #@ labels(component, tier="back" if suffix else "front")
#@ end

#@ def secret_variable(name, key):
name: #@ name.upper()
valueFrom:
  secretKeyRef:
    name: library-database
    key: #@ key
#@ end

#@ def hardened():
allowPrivilegeEscalation: false
capabilities:
  drop: [ALL]
#@ end
