# A headless Service hands out pod addresses. The client that keeps its DNS answer goes on dialling the deleted pod;
# the one that follows the EndpointSlices loses nothing.
# Verdict: fail, stale-dns
target:
  manifests: [manifests/deployment.yaml, manifests/service-headless.yaml]
  workload: deployment/web
  preStop: sleep 3s
traffic:
  - {name: cached, route: headless, dns: once, rate: 50}
  - {name: watching, route: endpoints, rate: 50}
steps:
  - delete: {count: 1}
