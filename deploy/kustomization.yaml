# kubectl apply -k deploy. See docs/containers.md.

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: atp

resources:
  - kubernetes/namespace.yaml
  - kubernetes/nginx.yaml
  - kubernetes/pool.yaml
  - kubernetes/valkey.yaml

# Where you have pushed the two images of the Dockerfile.
images:
  - {name: atp-nginx, newName: registry.example.com/atp-nginx, newTag: "1"}
  - {name: atp-pool, newName: registry.example.com/atp-pool, newTag: "1"}

# The names get a hash of the content, so a change rolls the pods that use it.
configMapGenerator:
  - {name: nginx, files: [nginx.conf, kubernetes/audit.conf]}

secretGenerator:
  - {name: nginx, files: [secrets/atp.keys, secrets/atp.secret, secrets/model.key]}
  - {name: pool, files: [secrets/pool.key]}
  - {name: valkey, files: [secrets/valkey.password]}
