apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: perchd
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: perchd}
  policyTypes: [Ingress, Egress]
  ingress:
    # Any caller may try, since each needs a token.
    - ports:
        - port: grpc
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports:
        - port: metrics
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: perch-redis}
      ports:
        - port: 6379
    # Names are resolved in another place in each kind of cluster.
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: perch-redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: perch-redis}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: perchd}
      ports:
        - port: redis
