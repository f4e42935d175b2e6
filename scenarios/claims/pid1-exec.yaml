# Claim: exec cures a shell that keeps the signal.
# If so, this pod exits by itself, unlike that of pid1-shell.yaml.
target:
  manifests: [manifests/shell-with-exec.yaml, ../manifests/service.yaml]
  workload: deployment/web
  preStop: sleep 2s
traffic:
  - {name: fresh, rate: 20, connection: fresh}
steps:
  - delete
