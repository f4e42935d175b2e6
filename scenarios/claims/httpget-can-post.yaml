# Claim: An httpGet hook can call a POST-only shutdown endpoint.
# If so, the endpoint holds the signal back for 4 s.
target:
  manifests: [manifests/post-only-hook.yaml, ../manifests/service.yaml]
  workload: deployment/web
  preStop:
    httpGet: {path: "/prestop?ms=4000", port: 8080}
  signalLog: signal TERM
traffic:
  - {name: fresh, rate: 100, connection: fresh}
steps:
  - delete
