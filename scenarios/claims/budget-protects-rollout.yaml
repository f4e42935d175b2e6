# Claim: A disruption budget protects a rollout.
# If so, a budget of minAvailable: 100% keeps this rollout from stopping both pods at once.
target:
  manifests: [manifests/all-at-once.yaml, ../manifests/service.yaml]
  workload: deployment/web
traffic:
  - {name: fresh, rate: 100, connection: fresh}
steps:
  - rollout
