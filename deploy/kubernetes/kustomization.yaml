apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: perch
resources:
  - namespace.yaml
  - perchd.yaml
  - scaling.yaml
  - redis.yaml
  - network.yaml
# The map's name holds a hash of the file, so a change rolls the replicas.
configMapGenerator:
  - name: perchd
    files: [perchd.toml]
images:
  - name: perchd
    newName: perchd # Where you pushed it.
    newTag: 0.1.0
