# note: first create its secret: kubectl create secret generic llm-7b-qwen3-8b --from-literal=PW="$PW"
# note: each hostPath must exist on the node that the pod runs on
# note: a named volume has become the claim hf-cache, which must exist
# note: not translated from run_args: --mount=type=tmpfs,dst=/t --ulimit=memlock=-1 --oom-score-adj=5
apiVersion: apps/v1
kind: Deployment
metadata:
  name: llm-7b-qwen3-8b
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app: llm-7b-qwen3-8b
  template:
    metadata:
      labels:
        app: llm-7b-qwen3-8b
    spec:
      enableServiceLinks: false
      containers:
        - name: server
          image: 'vllm/vllm-openai:v1@sha256:0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f'
          args:
            - org/m
            - --host
            - '0.0.0.0'
            - -tp
            - '2'
            - --port
            - '8000'
          env:
            - name: GAINSAY_SECRET_PW
              valueFrom:
                secretKeyRef:
                  name: llm-7b-qwen3-8b
                  key: PW
            - name: STORE
              value: 'redis://u:$(GAINSAY_SECRET_PW)@db'
          ports:
            - name: http
              containerPort: 8000
          readinessProbe:
            httpGet:
              path: /health
              port: http
          resources:
            limits:
              memory: '1.5Gi'
              nvidia.com/gpu: '2'
          securityContext:
            runAsUser: 1000
            runAsGroup: 44
          volumeMounts:
            - name: shm
              mountPath: /dev/shm
            - name: volume-2
              mountPath: /a
              readOnly: true
            - name: volume-3
              mountPath: /cache
            - name: volume-4
              mountPath: /x
              readOnly: true
      volumes:
        - name: shm
          emptyDir:
            medium: Memory
            sizeLimit: '16Gi'
        - name: volume-2
          hostPath:
            path: '/srv/tuning/a $b'
        - name: volume-3
          persistentVolumeClaim:
            claimName: hf-cache
        - name: volume-4
          hostPath:
            path: /x
---
apiVersion: v1
kind: Service
metadata:
  name: llm-7b-qwen3-8b
spec:
  selector:
    app: llm-7b-qwen3-8b
  ports:
    - name: http
      port: 9000
      targetPort: http
