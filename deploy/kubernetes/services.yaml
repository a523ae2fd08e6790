# Each needs the Secret gainsay-ROLE; nats.yaml has the steps.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gainsay-gate
spec:
  replicas: 2
  selector:
    matchLabels: {app: gainsay-gate}
  template:
    metadata:
      labels: {app: gainsay-gate}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: gate
          image: gainsay
          args: [serve, gate, --listen, "0.0.0.0:9464", --log-format, json]
          envFrom: [{configMapRef: {name: gainsay}}]
          ports: [{name: metrics, containerPort: 9464}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}}
          resources: {requests: {cpu: 500m, memory: 512Mi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: creds, mountPath: /etc/gainsay, readOnly: true}]
      volumes: [{name: creds, secret: {secretName: gainsay-gate, defaultMode: 288}}] # 0440
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gainsay-scorer
spec:
  replicas: 2
  selector:
    matchLabels: {app: gainsay-scorer}
  template:
    metadata:
      labels: {app: gainsay-scorer}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: scorer
          image: gainsay
          args: [serve, scorer, --listen, "0.0.0.0:9464", --log-format, json]
          envFrom: [{configMapRef: {name: gainsay}}]
          ports: [{name: metrics, containerPort: 9464}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}}
          resources: {requests: {cpu: 500m, memory: 512Mi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: creds, mountPath: /etc/gainsay, readOnly: true}]
      volumes: [{name: creds, secret: {secretName: gainsay-scorer, defaultMode: 288}}] # 0440
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gainsay-report
spec:
  replicas: 2
  selector:
    matchLabels: {app: gainsay-report}
  template:
    metadata:
      labels: {app: gainsay-report}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: report
          image: gainsay
          args: [serve, report, --listen, "0.0.0.0:9464", --log-format, json]
          envFrom: [{configMapRef: {name: gainsay}}]
          ports: [{name: metrics, containerPort: 9464}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}}
          resources: {requests: {cpu: 500m, memory: 512Mi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: creds, mountPath: /etc/gainsay, readOnly: true}]
      volumes: [{name: creds, secret: {secretName: gainsay-report, defaultMode: 288}}] # 0440
