name: steady-state-errors-fixed
target:
  manifests: [manifests/fixed.yaml]
  workload: deployment/web
traffic:
  - {protocol: http1, path: /nginx.conf, rate: 100, connection: fresh}
steps:
  - wait 6s
  - rollout
