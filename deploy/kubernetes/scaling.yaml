apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: perchd
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: perchd}
  minReplicas: 3
  maxReplicas: 12
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
    # This needs a custom metrics adapter. If there is none, remove it, or the replicas will never be fewer.
    - type: Pods
      pods:
        metric:
          name: perch_queued
          selector:
            matchLabels: {priority: awaited}
        target: {type: AverageValue, averageValue: "4"}
  behavior:
    # A replica takes its local cache with it.
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - {type: Pods, value: 1, periodSeconds: 180}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: perchd
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: perchd}
