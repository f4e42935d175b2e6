# Deletes one pod under quick and slow requests, and insists that some were running when it got its signal.
# Verdict: pass
target:
  manifests: [manifests/deployment.yaml, manifests/service.yaml]
  workload: deployment/web
  preStop: sleep 3s
traffic:
  - {name: fresh, rate: 100, connection: fresh}
  - {name: orders, method: POST, path: /, body: '{"item": 7}', rate: 25, connection: pooled}
  - {name: reports, path: "/slow?ms=1000", rate: 20, connection: pooled}
steps:
  - delete: {count: 1}
require: [routing, inFlight, keepalive]
