# The same through an HTTPRoute, with the sleep that the finding advises, and with no privilege. Run kind/ingress first.
# Verdict: pass
target:
  manifests: [manifests/deployment.yaml, manifests/service.yaml, manifests/httproute.yaml]
  workload: deployment/web
  preStop: sleep 5s
agent:
  network: pod
traffic:
  - {name: through-traefik, route: ingress, rate: 50}
steps:
  - rollout
