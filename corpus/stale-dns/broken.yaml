name: stale-dns-broken
target:
  manifests: [manifests/broken.yaml]
  workload: deployment/web
traffic:
  - {protocol: http1, path: /, rate: 100, connection: fresh, route: headless, dns: ttl}
steps:
  - rollout
