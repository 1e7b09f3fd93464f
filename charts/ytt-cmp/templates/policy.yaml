{{- if and .Values.inject (not .Values.snippet) }}
{{- $api := include "ytt-cmp.policyApi" . }}
{{- $sidecar := include "ytt-cmp.sidecar" . | fromYaml }}
{{- $server := include "ytt-cmp.repoServer" . | fromYaml }}
{{- $name := print "ytt-cmp-" .Release.Namespace }}
{{- $containerNames := toJson .Values.repoServer.containerNames }}
{{- $socketDirectory := include "ytt-cmp.socketDirectory" . | quote }}
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "ytt-cmp.labels" . | nindent 4 }}
spec:
  # A repo-server that started without the sidecar would fail every app that uses it.
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ quote .Release.Namespace }}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
  matchConditions:
    - name: labelled-as-a-repo-server
      expression: |-
        object.metadata.?labels[?"app.kubernetes.io/name"].orValue("").endsWith("repo-server") ||
        object.metadata.?labels[?"app.kubernetes.io/component"].orValue("") in {{ $containerNames }}
    - name: runs-a-repo-server
      expression: |-
        object.spec.?containers.orValue([]).exists(it, it.?name.orValue("") in {{ $containerNames }})
    - name: has-no-sidecar-yet
      expression: |-
        !object.spec.?containers.orValue([]).exists(it, it.?name.orValue("") == "ytt-cmp")
  variables:
    - name: serverIndex
      expression: |-
        object.spec.containers.map(it, it.name in {{ $containerNames }}).indexOf(true)
    - name: server
      expression: object.spec.containers[variables.serverIndex]
    - name: configuredDirectories
      expression: |-
        variables.server.?env.orValue([])
          .filter(it, it.name == "ARGOCD_PLUGINSOCKFILEPATH" && it.?value.orValue("") != "").map(it, it.value)
    - name: socketDirectory
      expression: |-
        variables.configuredDirectories[?0].orValue({{ $socketDirectory }})
    # Other sidecars may share the volume that holds that directory, so a new one must not hide it.
    - name: enclosingMounts
      expression: |-
        variables.server.?volumeMounts.orValue([]).filter(it,
          (variables.socketDirectory + "/").startsWith(it.mountPath.endsWith("/") ? it.mountPath : it.mountPath + "/"))
    - name: innermostMount
      expression: |-
        variables.enclosingMounts.filter(it,
          variables.enclosingMounts.all(other, size(other.mountPath) <= size(it.mountPath)))
    - name: sidecarMount
      expression: |-
        variables.innermostMount.map(it, {
          "name": string(it.name),
          "mountPath": {{ $socketDirectory }},
          "subPath": (it.?subPath.orValue("") + "/" + (variables.socketDirectory + "/").substring(size(it.mountPath)))
            .split("/").filter(part, part != "").join("/")
        })[?0].orValue({"name": "plugins", "mountPath": {{ $socketDirectory }}})
    - name: volumeNames
      expression: object.spec.?volumes.orValue([]).map(it, it.name)
    - name: serverUser
      expression: |-
        variables.server.?securityContext.runAsUser.or(object.spec.?securityContext.runAsUser).orValue(0)
    # 999 is the user of Argo CD's image. The sidecar does not follow a repo-server that runs as root.
    - name: user
      expression: |-
        variables.serverUser == 0 ? 999 : variables.serverUser
    - name: serverMounts
      expression: |-
        "/spec/containers/" + string(variables.serverIndex) + "/volumeMounts"
    {{- if $server.env }}
    - name: serverEnv
      expression: |-
        "/spec/containers/" + string(variables.serverIndex) + "/env"
    - name: serverEnvNames
      expression: variables.server.?env.orValue([]).map(it, it.name)
    {{- end }}
    - name: sidecar
      expression: |-
        "/spec/containers/" + string(size(object.spec.containers))
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |-
          (has(object.spec.volumes) ? [] : [JSONPatch{op: "add", path: "/spec/volumes", value: []}]) +
          (has(variables.server.volumeMounts) ? [] : [JSONPatch{op: "add", path: variables.serverMounts, value: []}]) +
          (size(variables.innermostMount) > 0 ? [] : [
            JSONPatch{op: "add", path: variables.serverMounts + "/-", value: {"name": "plugins", "mountPath": string(variables.socketDirectory)}}
          ]) +
          (size(variables.innermostMount) > 0 || "plugins" in variables.volumeNames ? [] : [
            JSONPatch{op: "add", path: "/spec/volumes/-", value: {"name": dyn("plugins"), "emptyDir": dyn({})}}
          ]) +
          {{- if $server.env }}
          (has(variables.server.env) ? [] : [JSONPatch{op: "add", path: variables.serverEnv, value: []}]) +
          {{- end }}
          {{- range $server.env }}
          {{- $value := include "ytt-cmp.cel" (list .) }}
          ({{ toJson .name }} in variables.serverEnvNames ? [
            JSONPatch{op: "replace", path: variables.serverEnv + "/" + string(variables.serverEnvNames.lastIndexOf({{ toJson .name }})), value: {{ $value }}}
          ] : [
            JSONPatch{op: "add", path: variables.serverEnv + "/-", value: {{ $value }}}
          ]) +
          {{- end }}
          {{- range $server.volumeMounts }}
          [JSONPatch{op: "add", path: variables.serverMounts + "/-", value: {{ include "ytt-cmp.cel" (list .) }}}] +
          {{- end }}
          {{- range $sidecar.volumes }}
          ({{ toJson .name }} in variables.volumeNames ? [] : [
            JSONPatch{op: "add", path: "/spec/volumes/-", value: {{ include "ytt-cmp.cel" (list .) }}}
          ]) +
          {{- end }}
          {{- with $sidecar.imagePullSecrets }}
          (has(object.spec.imagePullSecrets) ? [] : [JSONPatch{op: "add", path: "/spec/imagePullSecrets", value: []}]) +
          {{- range . }}
          (object.spec.?imagePullSecrets.orValue([]).exists(it, it.?name.orValue("") == {{ toJson .name }}) ? [] : [
            JSONPatch{op: "add", path: "/spec/imagePullSecrets/-", value: {{ toJson . }}}
          ]) +
          {{- end }}
          {{- end }}
          {{- with $sidecar.initContainers }}
          (has(object.spec.initContainers) ? [] : [JSONPatch{op: "add", path: "/spec/initContainers", value: []}]) +
          {{- end }}
          [
            {{- range $index, $container := $sidecar.initContainers }}
            {{- include "ytt-cmp.addContainer" (list (printf `"/spec/initContainers/%d"` $index) $container) | nindent 12 }}
            {{- end }}
            {{- include "ytt-cmp.addContainer" (list "variables.sidecar" $sidecar.container) | nindent 12 }}
            JSONPatch{op: "add", path: variables.sidecar + "/volumeMounts/-", value: variables.sidecarMount}
          ]
---
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "ytt-cmp.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
{{- end }}

{{- /* Patches that add a container at a path, as the repo-server's user unless it has its own. */}}
{{- define "ytt-cmp.addContainer" -}}
{{- $path := index . 0 }}
{{- $container := index . 1 -}}
JSONPatch{op: "add", path: {{ $path }}, value: {{ include "ytt-cmp.cel" (list $container) }}},
{{- if not (hasKey $container.securityContext "runAsUser") }}
JSONPatch{op: "add", path: {{ $path }} + "/securityContext/runAsUser", value: variables.user},
{{- end }}
{{- end }}
