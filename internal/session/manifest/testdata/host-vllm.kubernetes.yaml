# note: the launch was measured outside a container, and this is only the engine's usual image: pin the version that was measured with --image
# note: PATH is left out, because it describes the host
# note: what came before vllm on the host is left out
# note: first create its secret: kubectl create secret generic llm-7b-qwen3-8b --from-literal=KEY="$KEY" --from-literal=HF_TOKEN="$HF_TOKEN"
# note: each hostPath must exist on the node that the pod runs on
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
          image: 'vllm/vllm-openai:latest'
          args:
            - /data/qwen
            - -tp
            - '2'
            - --host
            - '0.0.0.0'
            - --port
            - '9000'
            - --api-key
            - '$(GAINSAY_SECRET_KEY)'
            - --chat-template
            - /data/t.jinja
            - --seed
            - '007'
            - --stop
            - '$$(HOME) $${HOME} $$$$'
            - -cc
            - '{"mode": 3}'
          env:
            - name: GAINSAY_SECRET_KEY
              valueFrom:
                secretKeyRef:
                  name: llm-7b-qwen3-8b
                  key: KEY
            - name: HF_TOKEN
              valueFrom:
                secretKeyRef:
                  name: llm-7b-qwen3-8b
                  key: HF_TOKEN
            - name: 'NO'
              value: 'no'
          ports:
            - name: http
              containerPort: 9000
          readinessProbe:
            httpGet:
              path: /health
              port: http
          resources:
            limits:
              nvidia.com/gpu: '2'
          volumeMounts:
            - name: volume-1
              mountPath: /data/qwen
              readOnly: true
            - name: volume-2
              mountPath: /data/t.jinja
              readOnly: true
            - name: shm
              mountPath: /dev/shm
      volumes:
        - name: volume-1
          hostPath:
            path: /data/qwen
        - name: volume-2
          hostPath:
            path: /data/t.jinja
        - name: shm
          emptyDir:
            medium: Memory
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
