name: keepalive-race-fixed
target:
  manifests: [manifests/fixed.yaml]
  workload: deployment/web
traffic:
  - {protocol: http1, method: POST, path: /, rate: 150, connection: pooled}
steps:
  - rollout
