name: stray-endpoint-broken
target:
  manifests: [manifests/broken.yaml]
  workload: deployment/web
traffic:
  - {protocol: http1, path: /, rate: 100, connection: fresh}
steps:
  - exec: [kubectl, apply, -f, manifests/job-broken.yaml]
  - wait 5s
  - rollout
