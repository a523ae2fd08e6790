# One launcher on each node labelled gainsay/launcher=true, with that node's GPUs.
# Its image is your engine's, with the gainsay binary added.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gainsay-launcher
spec:
  selector:
    matchLabels: {app: gainsay-launcher}
  template:
    metadata:
      labels: {app: gainsay-launcher}
    spec:
      nodeSelector: {gainsay/launcher: "true"}
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      automountServiceAccountToken: false
      # The pause container then reaps what a killed server leaves.
      shareProcessNamespace: true
      # A little more than --grace, within which running trials finish.
      terminationGracePeriodSeconds: 660
      containers:
        - name: launcher
          image: gainsay-vllm
          command: [gainsay, serve, launcher, --name, $(NODE), --allow, vllm, --grace, 10m, --listen, "0.0.0.0:9464", --log-format, json]
          env:
            - name: NODE
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - {name: XDG_STATE_HOME, value: /state}
          envFrom: [{configMapRef: {name: gainsay}}]
          ports: [{name: metrics, containerPort: 9464}]
          readinessProbe: {httpGet: {path: /readyz, port: metrics}}
          resources: {limits: {nvidia.com/gpu: 8}}
          securityContext: {allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: creds, mountPath: /etc/gainsay, readOnly: true}
            - {name: state, mountPath: /state}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: creds, secret: {secretName: gainsay-launcher}}
        - {name: state, emptyDir: {}}
        - {name: shm, emptyDir: {medium: Memory}}
