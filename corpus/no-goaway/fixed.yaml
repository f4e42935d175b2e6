name: no-goaway-fixed
target:
  manifests: [manifests/fixed.yaml]
  workload: deployment/web
traffic:
  - {protocol: http2, path: /slow, rate: 20, connection: pooled}
steps:
  - rollout
