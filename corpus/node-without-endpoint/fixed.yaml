name: node-without-endpoint-fixed
target:
  manifests: [manifests/fixed.yaml]
  workload: daemonset/web
traffic:
  - {protocol: http1, path: /, rate: 100, connection: fresh, route: nodeport}
steps:
  - rollout
