//! Pods in a Kubernetes cluster.
