# The same rollout as rollout-broken.yaml, with a sleep that outlasts the routing update.
# Verdict: pass
target:
  manifests: [manifests/deployment.yaml, manifests/service.yaml]
  workload: deployment/web
  preStop: sleep 3s
steps:
  - rollout
