image:
  # Built by kind/image.
  repository: real-servers
  tag: "1"
  pullPolicy: IfNotPresent
# The preStop hook's, in seconds. 0 is no hook.
sleep: 3
# How long the Job before an upgrade takes, in seconds.
migration: 0
