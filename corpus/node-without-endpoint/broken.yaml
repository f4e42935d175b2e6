name: node-without-endpoint-broken
target:
  manifests: [manifests/broken.yaml]
  workload: daemonset/web
traffic:
  - {protocol: http1, path: /, rate: 100, connection: fresh, route: nodeport}
steps:
  - rollout
