# Cordons the node with the most target pods, evicts them, and uncordons it. The node's other pods are left alone.
# Verdict: pass
target:
  manifests: [manifests/deployment.yaml, manifests/service.yaml, manifests/budget.yaml]
  workload: deployment/web
  preStop: sleep 3s
steps:
  - drain
