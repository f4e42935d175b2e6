# Claim: A Killing event means SIGKILL.
# If so, a pod that has one exits with 137.
target:
  manifests: [../manifests/deployment.yaml, ../manifests/service.yaml]
  workload: deployment/web
  preStop: sleep 3s
traffic:
  - {name: fresh, rate: 100, connection: fresh}
steps:
  - delete
