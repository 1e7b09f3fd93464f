# The fields of an Application and an ApplicationSet, with their types. `[T]` is a list of T, and
# `{"*": T}` a map with any keys. `any` is not checked.
source: &source
  repoURL: string
  path: string
  targetRevision: string
  tagPrefix: string
  chart: string
  name: string
  ref: string
  plugin:
    name: string
    env: [&pair {name: string, value: string}]
    parameters: [{name: string, string: string, array: [string], map: &strings {"*": string}}]
  directory:
    recurse: boolean
    include: string
    exclude: string
    disableExtensionFilter: boolean
    jsonnet: {libs: [string], extVars: &variables [{name: string, value: string, code: boolean}], tlas: *variables}
  helm:
    apiVersions: [string]
    fileParameters: [{name: string, path: string}]
    ignoreMissingValueFiles: boolean
    kubeVersion: string
    namespace: string
    parameters: [{name: string, value: string, forceString: boolean}]
    passCredentials: boolean
    releaseName: string
    skipCrds: boolean
    skipSchemaValidation: boolean
    skipTests: boolean
    valueFiles: [string]
    values: string
    valuesObject: any
    version: string
  kustomize:
    apiVersions: [string]
    commonAnnotations: *strings
    commonAnnotationsEnvsubst: boolean
    commonLabels: *strings
    components: [string]
    forceCommonAnnotations: boolean
    forceCommonLabels: boolean
    ignoreMissingComponents: boolean
    images: [string]
    kubeVersion: string
    labelIncludeTemplates: boolean
    labelWithoutSelector: boolean
    namePrefix: string
    nameSuffix: string
    namespace: string
    patches: [{patch: string, path: string, options: {"*": boolean}, target: *strings}]
    replicas: [{name: string, count: any}]
    version: string

Application: &application
  apiVersion: string
  kind: string
  metadata:
    name: string
    namespace: string
    labels: *strings
    annotations: *strings
    finalizers: [string]
  spec:
    project: string
    destination: {name: string, namespace: string, server: string}
    source: *source
    sources: [*source]
    sourceHydrator:
      drySource: *source
      syncSource: {repoURL: string, path: string, targetBranch: string}
      hydrateTo: {targetBranch: string}
    ignoreDifferences:
      - group: string
        kind: string
        name: string
        namespace: string
        jqPathExpressions: [string]
        jsonPointers: [string]
        managedFieldsManagers: [string]
    info: [*pair]
    revisionHistoryLimit: integer
    syncPolicy:
      automated: {enabled: boolean, prune: boolean, selfHeal: boolean, allowEmpty: boolean}
      managedNamespaceMetadata: {labels: *strings, annotations: *strings}
      retry: {limit: integer, refresh: boolean, backoff: {duration: string, factor: integer, maxDuration: string}}
      syncOptions: [string]

generator:
  selector: &selector
    matchLabels: *strings
    matchExpressions: [{key: string, operator: string, values: [string]}]
  list: {elements: [any], elementsYaml: string, template: *application}
  clusters: {selector: *selector, flatList: boolean, values: *strings, template: *application}
  git:
    repoURL: string
    revision: string
    directories: &patterns [{path: string, exclude: boolean}]
    files: *patterns
    pathParamPrefix: string
    requeueAfterSeconds: integer
    values: *strings
    template: *application
  matrix: {generators: [any], template: *application}
  merge: {generators: [any], mergeKeys: [string], template: *application}
  scmProvider: &live {values: *strings, template: *application, "*": any}
  clusterDecisionResource: *live
  pullRequest: *live
  plugin: *live

ApplicationSet:
  apiVersion: string
  kind: string
  metadata: {name: string, namespace: string, "*": any}
  spec:
    generators: [any]
    template: *application
    templatePatch: string
    goTemplate: boolean
    goTemplateOptions: [string]
    syncPolicy: {preserveResourcesOnDeletion: boolean, applicationsSync: string}
    applyNestedSelectors: boolean
    ignoreApplicationDifferences: any
    preservedFields: any
    strategy: any
