name: eviction-blocked-broken
target:
  manifests: [manifests/broken.yaml]
  workload: deployment/web
traffic:
  - {protocol: http1, path: /, rate: 100, connection: fresh}
steps:
  - evict: {count: 2, timeout: 15s}
