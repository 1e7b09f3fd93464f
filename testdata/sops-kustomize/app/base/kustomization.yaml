namespace: shop
secretGenerator:
  - name: merged
    literals: [kept=1, changed=2]
    options:
      labels: {from: base}
  - name: replaced
    literals: [dropped=1]
configMapGenerator:
  - name: settings
    literals: [kept=1]
