apiVersion: v1
kind: Namespace
metadata:
  name: atp
---
# Only nginx may reach the pool and Valkey.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: behind-nginx
spec:
  podSelector:
    matchExpressions:
      - {key: app, operator: In, values: [pool, valkey]}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: nginx}
