#@ load("@ytt:data", "data")
#@ load("@ytt:overlay", "overlay")

#@ def is_controller():
kind: Deployment
metadata:
  namespace: library-system
#@ end

#@overlay/match by=overlay.subset(is_controller()), expects="0+"
---
metadata:
  namespace: #@ data.values.namespace
spec:
  #@overlay/match missing_ok=True
  replicas: 2
  template:
    spec:
      containers:
      #@overlay/match by="name"
      - name: controller
        #@overlay/replace via=lambda old, _: old.replace("registry.example.com", "mirror.example.com")
        image:
        args:
        #@overlay/append
        - #@ "--log-level=" + data.values.logLevel
        #@overlay/match by=overlay.index(0)
        #@overlay/insert before=True
        - --zone=main
        #@overlay/remove
        resources:

#@ is_role = overlay.subset({"kind": "ClusterRole"})
#@overlay/match by=overlay.and_op(overlay.not_op(is_role), lambda _, left, right: "name" in left["metadata"]), expects="1+"
#@overlay/match-child-defaults missing_ok=True
---
metadata:
  annotations:
    kapp.k14s.io/change-group: library.example.com/main
