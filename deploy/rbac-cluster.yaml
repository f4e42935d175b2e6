# What a `drain` step and the `nodeport` route need beyond rbac.yaml, as does the `ingress` route for a Gateway in
# another namespace or a controller with no address. Bind them to the same account:
#
#   kubectl apply --filename deploy/rbac-cluster.yaml
#   kubectl create clusterrolebinding draingauge-nodes --clusterrole draingauge-nodes --serviceaccount shop:draingauge
#   kubectl create rolebinding draingauge-node-leases --namespace default --role draingauge-node-leases \
#     --serviceaccount shop:draingauge
#
# `scope: node` and a target with `manifests` are for a cluster that you administer, and have no role here.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: draingauge-nodes
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, patch]}
  - {apiGroups: [""], resources: [services], verbs: [list]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses, ingressclasses], verbs: [list]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes, gateways, gatewayclasses], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: draingauge-node-leases
  namespace: default
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, get, list, patch, delete]}
