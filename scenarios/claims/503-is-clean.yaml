# Claim: Answering 503 as soon as the hook starts is a clean drain.
# If so, no client sees one.
target:
  manifests: [manifests/rejects-in-hook.yaml, ../manifests/service.yaml]
  workload: deployment/web
  preStop:
    httpGet: {path: "/prestop?ms=3000", port: 8080}
traffic:
  - {name: fresh, rate: 100, connection: fresh}
steps:
  - rollout
