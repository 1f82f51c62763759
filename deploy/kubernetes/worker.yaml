apiVersion: apps/v1
kind: Deployment
metadata:
  name: tracegate-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker}
    spec:
      containers:
        - name: tracegate
          image: tracegate-worker
          args: [worker]
          # Two fixes at once and the caches fit in the limits below, so a greedy test ends before the pod does.
          env:
            - {name: TRACEGATE_PARALLEL_FIXES, value: "2"}
            - {name: TRACEGATE_SANDBOX_MEMORY_MB, value: "3072"}
            - {name: TRACEGATE_SANDBOX_DISK_MB, value: "8192"}
            - {name: TRACEGATE_CACHE_MB, value: "16384"}
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          # Patient, since indexes and tests can take every core.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 10
          resources:
            requests: {cpu: "1", memory: 2Gi, ephemeral-storage: 20Gi}
            limits: {memory: 8Gi, ephemeral-storage: 48Gi}
