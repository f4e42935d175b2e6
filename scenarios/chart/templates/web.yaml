apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  nginx.conf: |
    daemon off;
    events {}
    http {
      access_log off;
      server {
        listen 8080;
        keepalive_time 1s;
        location / { return 200 "ok\n"; }
      }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      terminationGracePeriodSeconds: 15
      volumes:
        - {name: config, configMap: {name: {{ .Release.Name }}}}
      containers:
        - name: web
          {{- include "web.image" . | nindent 10 }}
          # nginx drains on SIGQUIT, and this image has no STOPSIGNAL.
          command: [sh, -c, 'nginx -c /config/nginx.conf & trap "kill -QUIT $!" TERM; wait; wait']
          volumeMounts:
            - {name: config, mountPath: /config}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe: {httpGet: {path: /, port: http}, periodSeconds: 1}
          {{- if .Values.sleep }}
          lifecycle:
            preStop:
              sleep: {seconds: {{ .Values.sleep }}}
          {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector: {app: {{ .Release.Name }}}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ .Release.Name }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ .Release.Name }}}
  minReplicas: 2
  maxReplicas: 4
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: {{ .Release.Name }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-example
rules: []
