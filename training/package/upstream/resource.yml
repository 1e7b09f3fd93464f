# Stands for a project's release file. train.sh makes many copies, each with another name.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.17.2
  creationTimestamp: null
  labels:
    app.kubernetes.io/version: "2.4.1"
    library.example.com/crd-install: "true"
  name: shelves.library.example.com
spec:
  group: library.example.com
  names:
    categories: [library, all]
    kind: Shelf
    plural: shelves
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A Shelf holds the books of one reading room, and says who may
          borrow them and for how long. The controller keeps one index for each
          Shelf, and rebuilds it whenever the selector changes.
        properties:
          apiVersion:
            description: 'The version of the schema in which this object is written.
              A server converts the versions that it knows, and may refuse others. See:
              https://docs.example.com/library/versions#conversion'
            type: string
          metadata:
            type: object
          spec:
            description: |-
              What the Shelf should hold.

              Every field is optional, apart from `room`. A field that is left out
              takes its value from the namespace's defaults: see "Defaults".
            properties:
              capacity:
                anyOf:
                - type: integer
                - type: string
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))([KMG]i?)?$
                x-kubernetes-int-or-string: true
              loanDays:
                default: 21
                format: int32
                maximum: 365
                minimum: 1
                type: integer
              room:
                description: "The name of the reading room.\nIt cannot change once it is set, since
                  the index's keys start with it."
                minLength: 1
                type: string
              selector:
                description: >-
                  Chooses the books by their labels. An empty selector chooses
                  all of them.
                properties:
                  matchExpressions:
                    items:
                      properties:
                        key:
                          description: The label to which the expression applies.
                          type: string
                        operator:
                          enum:
                          - In
                          - NotIn
                          - Exists
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
            required:
            - room
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
kind: ClusterRole
apiVersion: rbac.authorization.k8s.io/v1
metadata:
  name: shelves-editor
rules:
  # The controller reads its own kind, and writes only the status.
  - apiGroups: ["library.example.com"]
    resources: ["shelves", "shelves/status"]
    verbs: ["get", "list", "watch", "update"]
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - '*'
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shelves-controller
  namespace: library-system
  labels: &labels
    app: shelves-controller
spec:
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: controller # the only one
          image: registry.example.com/library/controller:v2.4.1
          args:
            - --leader-elect=true
            - "--metrics-address=:9090"
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          resources:
            limits: {cpu: 0.5, memory: 256Mi}
