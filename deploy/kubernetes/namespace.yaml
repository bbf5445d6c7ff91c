apiVersion: v1
kind: Namespace
metadata:
  name: perch
  labels:
    pod-security.kubernetes.io/enforce: restricted
