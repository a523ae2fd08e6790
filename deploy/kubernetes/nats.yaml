# The log of a fleet on Kubernetes. Push the image from deploy/Dockerfile to your registry, and
# put its name in these manifests. In launcher.yaml, set your engine's image, the allow-list and
# the number of GPUs on a node. Then, from the repository's root:
#
#   gainsay credentials creds --host nats-0.nats,nats-1.nats,nats-2.nats
#   kubectl create configmap nats-config --from-file deploy/nats/nats.conf
#   kubectl create secret generic nats-server --from-file creds/server
#   for role in gate scorer report launcher; do
#     kubectl create secret generic gainsay-$role --from-file creds=creds/$role.creds
#   done
#   kubectl apply -f deploy/kubernetes
#   kubectl label node GPU-NODE gainsay/launcher=true
#
# Finally run `gainsay create-log` where it can reach NATS. From outside the cluster, add
# 127.0.0.1 to --host and use `kubectl port-forward nats-0 4222`.
apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  clusterIP: None
  # The nodes must find one another before any of them is ready.
  publishNotReadyAddresses: true
  selector: {app: nats}
  ports:
    - {name: clients, port: 4222}
    - {name: routes, port: 6222}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: gainsay
data:
  GAINSAY_NATS: tls://nats-0.nats:4222,tls://nats-1.nats:4222,tls://nats-2.nats:4222
  GAINSAY_CREDS: /etc/gainsay/creds
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  serviceName: nats
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: nats}
  template:
    metadata:
      labels: {app: nats}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: nats}
      containers:
        - name: nats
          image: gainsay
          command: [nats-server, -c, nats.conf]
          workingDir: /etc/nats
          env:
            - name: NATS_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: NATS_LISTEN, value: "0.0.0.0:4222"}
            - {name: NATS_CLUSTER_LISTEN, value: "0.0.0.0:6222"}
            - {name: NATS_MONITOR, value: "0.0.0.0:8222"}
            - {name: NATS_ROUTES, value: "[nats://nats-0.nats:6222,nats://nats-1.nats:6222,nats://nats-2.nats:6222]"}
            - {name: NATS_STORE, value: /data}
          readinessProbe:
            httpGet: {path: /healthz, port: 8222}
          resources:
            requests: {cpu: "1", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/nats, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          projected:
            defaultMode: 288 # 0440
            sources:
              - configMap: {name: nats-config}
              - secret:
                  name: nats-server
                  items:
                    - {key: accounts.conf, path: server/accounts.conf}
                    - {key: ca.pem, path: server/ca.pem}
                    - {key: server.pem, path: server/server.pem}
                    - {key: server.key, path: server/server.key}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: nats}
