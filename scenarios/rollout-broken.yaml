# The server drains correctly, but closes its listener while new connections are still routed to it.
# Verdict: fail, routing-lag
target:
  manifests: [manifests/deployment.yaml, manifests/service.yaml]
  workload: deployment/web
steps:
  - rollout
