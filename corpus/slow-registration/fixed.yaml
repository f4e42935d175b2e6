name: slow-registration-fixed
target:
  manifests: [manifests/fixed.yaml]
  workload: deployment/web
  service: web
traffic:
  - {url: "http://proxy/", reachesTarget: true, rate: 50}
steps:
  - rollout
