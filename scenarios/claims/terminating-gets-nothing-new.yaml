# Claim: A terminating pod never gets a new connection once routing has settled.
# Here no other pod is ready for over 4 s.
target:
  manifests: [manifests/lone-pod.yaml, ../manifests/service.yaml]
  workload: deployment/web
  preStop: sleep 10s
traffic:
  - {name: fresh, rate: 100, connection: fresh}
steps:
  - delete
