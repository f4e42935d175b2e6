# Rolls a DaemonSet that surges.
# Verdict: pass
target:
  manifests: [manifests/daemonset.yaml, manifests/service.yaml]
  workload: daemonset/web
  preStop: sleep 3s
steps:
  - rollout
