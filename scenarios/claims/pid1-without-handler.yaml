# Claim: A process with no handler, as PID 1, waits for SIGKILL.
# If so, this pod is killed when its 6 s of grace end.
target:
  manifests: [manifests/no-handler.yaml, ../manifests/service.yaml]
  workload: deployment/web
  preStop: sleep 2s
traffic:
  - {name: fresh, rate: 20, connection: fresh}
steps:
  - delete
