#@ load("@ytt:base64", "base64")
#@ load("@ytt:data", "data")
#@ load("@ytt:json", "json")
#@ load("@ytt:library", "library")
#@ load("@ytt:sha256", "sha256")
#@ load("@ytt:template", "template")
#@ load("@ytt:yaml", "yaml")
#@ load("files/proxy.lib.txt", "proxy")
#@ load("names.star", "database_url")
#@ load("parts.lib.yml", "header")
---
apiVersion: v1
kind: Secret
metadata: #@ header("database")
data:
  url: #@ base64.encode(database_url())
---
apiVersion: v1
kind: ConfigMap
metadata: #@ header("settings")
#@yaml/text-templated-strings
data:
  values.yaml: #@ yaml.encode(data.values.components)
  hours.json: #@ json.encode(yaml.decode(data.read("files/hours.conf")))
  checksum: #@ sha256.sum(data.read("files/hours.conf"))
  proxy.conf: #@ proxy(data.values.components)
  (@= data.values.namespace @).properties: |
    host = (@= data.values.host @)
    (@ if data.values.tls.enabled: -@)
    scheme = https
    (@- end @)
#@ for component in data.values.components:
--- #@ template.replace(library.get("monitoring").with_data_values({"target": component.name}).eval())
#@ end
