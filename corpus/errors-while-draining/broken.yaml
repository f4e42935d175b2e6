name: errors-while-draining-broken
target:
  manifests: [manifests/broken.yaml]
  workload: deployment/web
traffic:
  - {protocol: http1, path: /slow, rate: 10, connection: fresh}
steps:
  - rollout
