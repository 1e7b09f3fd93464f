apiVersion: v2
name: installers
description: A repo-server as each installer shapes it, with the keys by which that installer takes a sidecar
version: 1.0.0
