# Helm leaves a hook behind when it uninstalls a release.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-example-migrate
  annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-weight: "-1"}
rules: []
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-migrate
  annotations: {helm.sh/hook: pre-upgrade}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
        - name: migrate
          {{- include "web.image" . | nindent 10 }}
          command: [sleep, {{ .Values.migration | quote }}]
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-test
  annotations: {helm.sh/hook: test}
spec:
  restartPolicy: Never
  containers:
    - name: test
      {{- include "web.image" . | nindent 6 }}
      command: [bash, -c, "exec 3<>/dev/tcp/{{ .Release.Name }}/80"]
