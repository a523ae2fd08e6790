# note: the launch was measured outside a container, and not in this image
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
          image: 'registry.example/ggml-org/llama.cpp:server'
          args:
            - -m
            - /data/m.gguf
            - -fa
            - 'on'
            - --host
            - '0.0.0.0'
            - --port
            - '8080'
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /health
              port: http
          volumeMounts:
            - name: volume-1
              mountPath: /data/m.gguf
              readOnly: true
      volumes:
        - name: volume-1
          hostPath:
            path: /data/m.gguf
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
      port: 8080
      targetPort: http
