apiVersion: v1
kind: Namespace
metadata:
  name: tracegate
  labels:
    pod-security.kubernetes.io/enforce: restricted
