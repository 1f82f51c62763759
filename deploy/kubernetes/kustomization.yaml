# Needs a database of your own, and the Secret `tracegate`. See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tracegate
resources: [namespace.yaml, server.yaml, worker.yaml, network-policy.yaml]
labels:
  - pairs: {app.kubernetes.io/name: tracegate}
    includeSelectors: true
patches:
  - path: pod.yaml
    target: {kind: Deployment}

images:
  - {name: tracegate-server, newName: registry.example.com/tracegate, newTag: 0.1.0-server}
  - {name: tracegate-worker, newName: registry.example.com/tracegate, newTag: 0.1.0}

configMapGenerator:
  - name: tracegate
    literals:
      - TRACEGATE_PUBLIC_URL=https://tracegate.example.com
      - TRACEGATE_DATABASE_URL=postgres://tracegate@db.example.com/tracegate?sslmode=verify-full
      # The addresses of the ingress controller's pods, such as 10.244.0.0/16.
      - TRACEGATE_TRUSTED_PROXIES=
      - TRACEGATE_DATABASE_PASSWORD_FILE=/run/secrets/tracegate/database-password
      - TRACEGATE_MASTER_KEY_FILE=/run/secrets/tracegate/master-key
      - TRACEGATE_METRICS_LISTEN=0.0.0.0:9464
      # Below the volume, whose top folder is open to all.
      - TRACEGATE_DATA_DIR=/data/tracegate
