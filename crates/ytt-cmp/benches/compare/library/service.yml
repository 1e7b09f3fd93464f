#@ load("@ytt:data", "data")
#@ load("@ytt:sha256", "sha256")
#@ load("@ytt:yaml", "yaml")
#@ load("helpers.lib.yml", "metadata", "probe", "selector")
#@ values = data.values
#@ settings = yaml.encode(values.settings)
---
apiVersion: v1
kind: ServiceAccount
metadata: #@ metadata()
---
apiVersion: v1
kind: ConfigMap
metadata: #@ metadata()
data:
  settings.yaml: #@ settings
---
apiVersion: apps/v1
kind: Deployment
metadata: #@ metadata()
spec:
  replicas: #@ values.replicas
  selector:
    matchLabels: #@ selector()
  template:
    metadata:
      labels: #@ selector()
      annotations:
        checksum/settings: #@ sha256.sum(settings)
    spec:
      serviceAccountName: #@ values.name
      containers:
      - name: app
        image: #@ "{}/{}:{}".format(values.image.registry, values.name, values.image.tag)
        ports:
        - name: http
          containerPort: #@ values.port
        env:
        #@ for/end variable in values.env:
        - name: #@ variable.name
          value: #@ variable.value
        resources:
          requests: #@ values.resources
        livenessProbe: #@ probe("/live")
        readinessProbe: #@ probe("/ready")
        volumeMounts:
        - name: settings
          mountPath: /etc/app
      volumes:
      - name: settings
        configMap:
          name: #@ values.name
---
apiVersion: v1
kind: Service
metadata: #@ metadata()
spec:
  selector: #@ selector()
  ports:
  - name: http
    port: 80
    targetPort: http
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: #@ metadata()
spec:
  rules:
  - host: #@ values.name + "." + values.domain
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: #@ values.name
            port:
              name: http
