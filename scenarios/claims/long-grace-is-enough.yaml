# Claim: A long grace period alone gives a clean stop.
# If so, a server that drains correctly loses nothing with five minutes of grace and no hook.
target:
  manifests: [../manifests/deployment.yaml, ../manifests/service.yaml]
  workload: deployment/web
  grace: 300s
traffic:
  - {name: fresh, rate: 100, connection: fresh}
steps:
  - rollout
