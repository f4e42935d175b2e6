# Claim: Failing readiness in the hook takes the pod out of routing sooner.
# The probe needs three failures, a second apart, so it can change nothing in the first 2 s.
target:
  manifests: [manifests/unready-in-hook.yaml, ../manifests/service.yaml]
  workload: deployment/web
  preStop:
    httpGet: {path: "/prestop?ms=4000", port: 8080}
traffic:
  - {name: fresh, rate: 100, connection: fresh}
steps:
  - rollout
