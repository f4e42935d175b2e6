name: stray-endpoint-fixed
target:
  manifests: [manifests/fixed.yaml]
  workload: deployment/web
traffic:
  - {protocol: http1, path: /, rate: 100, connection: fresh}
steps:
  - exec: [kubectl, apply, -f, manifests/job-fixed.yaml]
  - wait 5s
  - rollout
