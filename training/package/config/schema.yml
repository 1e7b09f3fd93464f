#@ def is_host(name):
#@   return "." in name and not name.endswith(".")
#@ end

#@data/values-schema
#@schema/title "A public library"
---
#@schema/desc "Where everything is installed"
#@schema/validation min_len=1, max_len=63
namespace: library
#@schema/desc "The name by which readers reach it"
#@schema/validation ("a host name", is_host)
host: books.example.com
#@schema/validation one_of=["debug", "info", "error"]
logLevel: info
#@schema/type any=True
customLabels: {}
tls:
  enabled: true
  #@schema/nullable
  #@schema/examples ("From cert-manager", "library-tls")
  secretName: ""
database:
  #@schema/validation min=1, max=65535
  port: 5432
  user: librarian
  password: only-for-training
  #@schema/default ["sslmode=require", "connect_timeout=5"]
  options: [""]
components:
- name: ""
  replicas: 1
  share: 0.25
  public: false
  ports: [0]
