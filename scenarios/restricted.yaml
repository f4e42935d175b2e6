# A workload that already runs, in a namespace that enforces the restricted Pod Security Standard. The agent needs no
# privilege there, and knows each request's pod from its x-pod header. First:
#   kind/image
#   kubectl apply -f scenarios/manifests/restricted.yaml
# Verdict: pass
target:
  namespace: restricted-example
  workload: deployment/web
agent:
  network: pod
traffic:
  - {name: fresh, rate: 100, connection: fresh}
steps:
  - rollout
