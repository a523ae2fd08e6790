# note: not translated from run_args: --group-add=video --security-opt=seccomp=unconfined --network=host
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
          image: 'lmsysorg/sglang:v1-rocm@sha256:0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f'
          command:
            - python3
          args:
            - -m
            - sglang.launch_server
            - --model-path
            - org/m
            - --host
            - '0.0.0.0'
            - --port
            - '30000'
          ports:
            - name: http
              containerPort: 30000
          readinessProbe:
            httpGet:
              path: /health
              port: http
          resources:
            limits:
              amd.com/gpu: '1'
          securityContext:
            privileged: true
            capabilities:
              add:
                - SYS_PTRACE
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
      port: 30000
      targetPort: http
