# What draingauge needs to test a workload that already runs. Apply it in the workload's namespace:
#
#   kubectl apply --namespace shop --filename deploy/rbac.yaml
#
# A drain, the nodeport route and `manifests` reach beyond one namespace: see rbac-cluster.yaml.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: draingauge
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: draingauge
rules:
  # Watching the target.
  - {apiGroups: [""], resources: [pods, events], verbs: [list, watch]}
  - {apiGroups: [""], resources: [services], verbs: [list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  # The lock and its journal.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, get, list, patch, delete]}
  # The agent, and the stream to it. Kubernetes cannot narrow exec to pods whose names are not yet known.
  - {apiGroups: [batch], resources: [jobs], verbs: [create, delete]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
  # `rollout`, `scale`, and overrides of the preStop hook and the grace period. `update` undoes them.
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, patch, update]}
  - {apiGroups: [apps], resources: [replicasets, controllerrevisions], verbs: [list]}
  # A custom resource needs what leads from its pods to it, and itself. Add yours, as:
  #   - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get]}
  #   - {apiGroups: [argoproj.io], resources: [rollouts/scale], verbs: [get, patch]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [get]}
  # `delete`, `evict` and `drain`.
  - {apiGroups: [""], resources: [pods], verbs: [get, delete]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  # `signalLog`, and the last output of a pod that crashes.
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  # `route: ingress`, and whether the agent needs limits.
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes, gateways], verbs: [list]}
  - {apiGroups: [""], resources: [resourcequotas], verbs: [list]}
  # Warnings about disruption budgets, and waiting for the replicas that an autoscaler keeps.
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: draingauge
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: draingauge}
subjects:
  - {kind: ServiceAccount, name: draingauge}
