name: hook-overrun-fixed
target:
  manifests: [manifests/fixed.yaml]
  workload: deployment/web
traffic:
  - {protocol: http1, path: /slow, rate: 10, connection: pooled}
steps:
  - rollout
