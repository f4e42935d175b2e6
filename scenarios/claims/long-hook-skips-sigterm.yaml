# Claim: A hook longer than the grace means SIGKILL with no SIGTERM.
# If so, the server never logs the signal.
target:
  manifests: [manifests/ignores-signal.yaml, ../manifests/service.yaml]
  workload: deployment/web
  preStop: exec /bin/sleep 20
  grace: 4s
  signalLog: signal TERM
traffic:
  - {name: fresh, rate: 100, connection: fresh}
steps:
  - delete
