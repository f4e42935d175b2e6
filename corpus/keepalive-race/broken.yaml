name: keepalive-race-broken
target:
  manifests: [manifests/broken.yaml]
  workload: deployment/web
traffic:
  - {protocol: http1, method: POST, path: /, rate: 150, connection: pooled}
steps:
  - rollout
