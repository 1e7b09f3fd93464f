repoServer: {}
spec: {repo: {}}
