# One Redis with no disk is enough: it holds only copies, and while it is away each replica carries on alone.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: perch-redis
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: perch-redis}
  template:
    metadata:
      labels: {app.kubernetes.io/name: perch-redis}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:7
          command: [redis-server]
          args: [--requirepass, $(PASSWORD), --save, "", --maxmemory, 2gb, --maxmemory-policy, allkeys-lru]
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: perchd, key: redis-password}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 5
          livenessProbe:
            tcpSocket: {port: redis}
          resources:
            requests: {cpu: 100m, memory: 2560Mi}
            limits: {memory: 2560Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: v1
kind: Service
metadata:
  name: perch-redis
spec:
  selector: {app.kubernetes.io/name: perch-redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
