# Traefik takes up to 2 s to learn that a pod has gone, and its clients get 502s and timeouts meanwhile. Run
# kind/ingress first.
# Verdict: fail, routing-lag
target:
  manifests: [manifests/deployment.yaml, manifests/service.yaml, manifests/ingress.yaml]
  workload: deployment/web
traffic:
  - {name: through-traefik, route: ingress, rate: 50, timeout: 5s}
steps:
  - rollout
