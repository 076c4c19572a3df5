# The kinds of cert-manager and Traefik that the role meets, without their schemas.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: certificates.cert-manager.io
  labels: { molecule: fixture }
spec:
  group: cert-manager.io
  scope: Namespaced
  names: { plural: certificates, kind: Certificate }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterissuers.cert-manager.io
  labels: { molecule: fixture }
spec:
  group: cert-manager.io
  scope: Cluster
  names: { plural: clusterissuers, kind: ClusterIssuer }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: middlewares.traefik.io
  labels: { molecule: fixture }
spec:
  group: traefik.io
  scope: Namespaced
  names: { plural: middlewares, kind: Middleware }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
