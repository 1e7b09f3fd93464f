#@ load("@ytt:base64", "base64")
#@ load("@ytt:data", "data")
apiVersion: example.com/v1
kind: Settings
metadata:
  name: shop
spec: #@ data.values
---
apiVersion: v1
kind: Secret
metadata:
  name: files
data:
  #@ for name in ["db.env", "cache.ini", "keystore.bin"]:
  #@yaml/text-templated-strings
  (@= name @): #@ base64.encode(data.read(name))
  #@ end
