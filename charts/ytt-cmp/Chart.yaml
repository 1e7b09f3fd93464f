apiVersion: v2
name: ytt-cmp
description: Adds the ytt-cmp sidecar to Argo CD's repo-server, whatever installed it
type: application
version: 0.2.0
appVersion: 0.2.0
keywords: [argocd, ytt, config-management-plugin]
