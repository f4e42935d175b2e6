# What draingauge needs to watch someone else's rollout with `await`. It cannot patch, scale or delete the workload, nor
# delete or evict a pod. Apply it in the workload's namespace:
#
#   kubectl apply --namespace shop --filename deploy/rbac-await.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: draingauge-await
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: draingauge-await
rules:
  # Watching the target. For a custom resource, add yours, as:
  #   - {apiGroups: [argoproj.io], resources: [rollouts, rollouts/scale], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [get]}
  - {apiGroups: [apps], resources: [replicasets, controllerrevisions], verbs: [list]}
  - {apiGroups: [""], resources: [pods, events], verbs: [list, watch]}
  - {apiGroups: [""], resources: [services], verbs: [list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  # The lock.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, get, list, patch, delete]}
  # The agent, and the stream to it. Kubernetes cannot narrow exec to pods whose names are not yet known.
  - {apiGroups: [batch], resources: [jobs], verbs: [create, delete]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
  # What stopping pods print.
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  # Warnings about disruption budgets, and waiting for the replicas that an autoscaler keeps.
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: draingauge-await
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: draingauge-await}
subjects:
  - {kind: ServiceAccount, name: draingauge-await}
