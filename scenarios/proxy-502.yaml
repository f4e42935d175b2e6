# With nginx in front, the client's connections all succeed, and the pods' refusals reach it as 502s. Run kind/image
# first.
# Verdict: fail, routing-lag
target:
  manifests: [manifests/deployment.yaml, manifests/service.yaml, manifests/nginx.yaml]
  workload: deployment/web
  service: web
traffic:
  - name: through-nginx
    route: {url: "http://proxy/"}
    headers: {Host: shop.example}
    rate: 100
steps:
  - rollout
