name: errors-while-draining-fixed
target:
  manifests: [manifests/fixed.yaml]
  workload: deployment/web
traffic:
  - {protocol: http1, path: /slow, rate: 10, connection: fresh}
steps:
  - rollout
