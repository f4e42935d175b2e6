name: slow-registration-broken
target:
  manifests: [manifests/broken.yaml]
  workload: deployment/web
  service: web
traffic:
  - {url: "http://proxy/", reachesTarget: true, rate: 50}
steps:
  - rollout
