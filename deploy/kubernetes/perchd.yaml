apiVersion: apps/v1
kind: Deployment
metadata:
  name: perchd
spec:
  # scaling.yaml sets the number of replicas.
  selector:
    matchLabels: {app.kubernetes.io/name: perchd}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: {app.kubernetes.io/name: perchd}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      # They would be variables named PERCH_..., which perchd takes for settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 135
      nodeSelector: {kubernetes.io/arch: amd64}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: perchd}
      securityContext:
        runAsNonRoot: true
        runAsUser: 7411
        runAsGroup: 7411
        fsGroup: 7411
        # Otherwise a persistent volume's cache would be made writable by the group at each start, and be refused.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: perchd
          image: perchd
          args: [--config, /etc/perch/perchd.toml]
          ports:
            - {name: grpc, containerPort: 7411}
            - {name: metrics, containerPort: 9464}
          # The kubelet's gRPC probe has no TLS. /metrics answers once the service is up, and asks it for its status.
          startupProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # The pod leaves the Service before SIGTERM makes it refuse requests.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests: {cpu: "2", memory: 2Gi, ephemeral-storage: 7Gi}
            limits: {memory: 7Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: settings, mountPath: /etc/perch, readOnly: true}
            - {name: secrets, mountPath: /etc/perch-secrets, readOnly: true}
            - {name: cache, mountPath: /var/lib/perch}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: perchd}
        - name: secrets
          secret:
            secretName: perchd
            defaultMode: 0440
            items:
              - {key: tls.crt, path: tls.crt}
              - {key: tls.key, path: tls.key}
              - {key: tokens, path: tokens}
              - {key: redis-password, path: redis-password}
              - {key: seal.key, path: seal.key}
        - name: cache
          emptyDir: {sizeLimit: 7Gi}
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: perchd
spec:
  selector: {app.kubernetes.io/name: perchd}
  ports:
    - {name: grpc, port: 7411, targetPort: grpc, appProtocol: tls}
