# Claim: The endpoint is removed before the hook runs, so no hook is needed.
# If so, no new connection reaches a pod that has begun to stop.
target:
  manifests: [../manifests/deployment.yaml, ../manifests/service.yaml]
  workload: deployment/web
traffic:
  - {name: fresh, rate: 100, connection: fresh}
steps:
  - rollout
