#! train.sh makes several copies of this file, each with another name.
#@ load("@ytt:data", "data")
#@ load("@ytt:md5", "md5")
#@ load("@ytt:template", "template")
#@ load("/names.star", "database_url", "labels")
#@ load("/parts.lib.yml", "hardened", "header", "secret_variable")

#@ values = data.values
#@ component = values.components[len("shelves") % len(values.components)]
---
apiVersion: apps/v1
kind: Deployment
metadata: #@ header("shelves")
spec:
  replicas: #@ component.replicas
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      _: #@ template.replace(labels("shelves"))
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 25%
  template:
    metadata:
      labels: #@ labels("shelves")
      annotations:
        checksum: #@ md5.sum(database_url())
    spec:
      #! The default of 30 is too short for an open loan.
      terminationGracePeriodSeconds: 120
      containers:
      - name: #@ component.name
        image: #@ "registry.example.com/library/" + component.name + ":v2.4.1"
        imagePullPolicy: IfNotPresent
        securityContext: #@ hardened()
        env:
        - #@ secret_variable("database_url", "url")
        - name: LOG_LEVEL
          value: #@ values.logLevel
        #@ if values.logLevel == "debug":
        - name: TRACE
          value: "1"
        #@ elif values.tls.enabled and values.tls.secretName != None:
        - name: CERTIFICATE
          value: /etc/tls/tls.crt
        #@ else:
        - name: PLAIN_HTTP
          value: "true"
        #@ end
        ports:
        #@ for port in component.ports:
        - containerPort: #@ port
          protocol: TCP
        #@ end
        #@ if/end hasattr(component, "share"):
        resources:
          requests:
            cpu: #@ "{}m".format(int(component.share * 1000))
      volumes:
      - name: scratch
        emptyDir: {}
#@ if component.public:
---
apiVersion: v1
kind: Service
metadata: #@ header("shelves", "public")
spec:
  type: LoadBalancer
  ports: #@ [{"name": "port-%d" % port, "port": port} for port in component.ports]
#@ end
