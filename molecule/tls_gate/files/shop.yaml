---
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata: { name: acme }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: { name: shop-tls }
spec:
  secretName: shop-tls
  dnsNames: [shop.example.com]
  issuerRef: { kind: ClusterIssuer, name: acme }
---
apiVersion: v1
kind: Secret
metadata: { name: shop-tls }
stringData: { tls.crt: a stand-in }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  annotations:
    cert-manager.io/cluster-issuer: acme
    traefik.ingress.kubernetes.io/router.middlewares: default-auth@kubernetescrd, compress@file
spec:
  tls:
    - { hosts: [shop.example.com], secretName: shop-tls }
  rules:
    - host: shop.example.com
