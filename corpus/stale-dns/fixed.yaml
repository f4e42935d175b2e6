name: stale-dns-fixed
target:
  manifests: [manifests/fixed.yaml]
  workload: deployment/web
traffic:
  - {protocol: http1, path: /, rate: 100, connection: fresh}
steps:
  - rollout
