# Nothing comes in or goes out, except what the rules here name.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tracegate
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: tracegate}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {tracegate/metrics: "true"}
      ports:
        - {protocol: TCP, port: metrics}
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
      ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
    # The database. Narrow this to its address.
    - ports:
        - {protocol: TCP, port: 5432}
        - {protocol: TCP, port: 3306}
    # Public forges, models and package registries. A private one, a proxy or a collector needs a rule of its own.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: {cidr: "2000::/3"}
      ports:
        - {protocol: TCP, port: 443}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tracegate-ingress
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: server}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {tracegate/ingress: "true"}
      ports:
        - {protocol: TCP, port: http}
