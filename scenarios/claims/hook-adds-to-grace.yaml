# Claim: The hook's time comes on top of the grace.
# If so, this pod is killed after 11 s, and otherwise after 7 s.
target:
  manifests: [manifests/ignores-signal.yaml, ../manifests/service.yaml]
  workload: deployment/web
  preStop: sleep 4s
  grace: 7s
  signalLog: signal TERM
traffic:
  - {name: fresh, rate: 100, connection: fresh}
steps:
  - delete
