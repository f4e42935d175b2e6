//! Traffic from inside a pod.
