# Claim: A failed hook is retried until the grace runs out.
# If so, the signal comes after 20 s.
target:
  manifests: [../manifests/deployment.yaml, ../manifests/service.yaml]
  workload: deployment/web
  preStop: exec /bin/sleep never
  grace: 20s
  signalLog: signal TERM
traffic:
  - {name: fresh, rate: 100, connection: fresh}
steps:
  - delete
