# Evicts both pods. The disruption budget refuses the second eviction until the first pod has been replaced.
# Verdict: pass
target:
  manifests: [manifests/deployment.yaml, manifests/service.yaml, manifests/budget.yaml]
  workload: deployment/web
  preStop: sleep 3s
steps:
  - evict: {count: 2, timeout: 60s}
