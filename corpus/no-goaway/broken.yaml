name: no-goaway-broken
target:
  manifests: [manifests/broken.yaml]
  workload: deployment/web
traffic:
  - {protocol: http2, path: /slow, rate: 20, connection: pooled}
steps:
  - rollout
