# HAProxy retries each refused connection, so no request fails. The retries show as stalls, and a gate catches them.
# Run kind/image first.
# Verdict: fail, routing-lag
target:
  manifests: [manifests/deployment.yaml, manifests/service.yaml, manifests/haproxy.yaml]
  workload: deployment/web
  service: web
traffic:
  - {name: through-haproxy, route: {url: "http://proxy/"}, rate: 100}
steps:
  - rollout
gates:
  - failed == 0
  - stalls == 0
