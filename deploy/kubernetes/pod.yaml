# What servers and workers have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: each
spec:
  template:
    spec:
      automountServiceAccountToken: false
      # They would add variables that start with TRACEGATE_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # Any number of these may run at once: they take turns under a lock in the database.
        - name: migrate
          image: tracegate-server
          args: [migrate]
          envFrom: [{configMapRef: {name: tracegate}}]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 256Mi}
          volumeMounts:
            - {name: secrets, mountPath: /run/secrets/tracegate, readOnly: true}
      containers:
        - name: tracegate
          envFrom: [{configMapRef: {name: tracegate}}]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /run/secrets/tracegate, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: temporary, mountPath: /tmp}
      volumes:
        - name: secrets
          secret: {secretName: tracegate, defaultMode: 288} # 0440
        - {name: data, emptyDir: {}}
        - {name: temporary, emptyDir: {}}
