apiVersion: v2
name: web
description: nginx with an autoscaler, a budget, a ClusterRole and hooks, as a team's chart has them
version: 1.0.0
kubeVersion: ">=1.30.0-0"
