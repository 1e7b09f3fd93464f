apiVersion: v2
name: ytt-cmp
description: Adds the ytt-cmp sidecar to Argo CD's repo-server, whatever installed it
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [argocd, ytt, config-management-plugin]
