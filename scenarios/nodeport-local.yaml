# A NodePort under the Local traffic policy sends a node's traffic only to that node's pods. The DaemonSet surges, so
# no node is ever without one. corpus/node-without-endpoint shows what happens otherwise.
# Verdict: pass
target:
  manifests: [manifests/daemonset.yaml, manifests/service-nodeport.yaml]
  workload: daemonset/web
  preStop: sleep 3s
traffic:
  - {name: nodeport, route: nodeport, rate: 100}
steps:
  - rollout
