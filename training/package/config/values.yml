#! What the package's users would set.
#@ load("@ytt:overlay", "overlay")
#@data/values
---
#@overlay/replace
customLabels:
  team: lending
  cost-centre: "4711"
tls:
  secretName: library-tls
components:
#@ for/end index, name in enumerate(["catalogue", "loans", "search", "readers", "fines", "mailer"]):
- name: #@ name
  replicas: #@ index % 3 + 1
  public: #@ index < 2
  ports: #@ [8000 + index, 9090]
