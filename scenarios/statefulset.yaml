# Rolls a StatefulSet. Each new pod takes the name of an old one, so terminations are told apart by UID.
# Verdict: pass
target:
  manifests: [manifests/statefulset.yaml, manifests/service.yaml]
  workload: statefulset/web
  preStop: sleep 3s
steps:
  - rollout
