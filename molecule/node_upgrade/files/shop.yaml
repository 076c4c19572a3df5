---
apiVersion: apps/v1
kind: Deployment
metadata: { name: shop }
spec:
  replicas: 3
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
    spec:
      automountServiceAccountToken: false
      containers:
        - name: shop
          image: testbed/busybox:1
          command: [sh, -c, "mkdir /www; echo open >/www/index.html; httpd -h /www; trap exit TERM; sleep 1d & wait"]
          readinessProbe:
            httpGet: { port: 80 }
            periodSeconds: 1
            timeoutSeconds: 5
          # It keeps serving until every kube-proxy has dropped it.
          lifecycle:
            preStop:
              exec:
                command: [sleep, "3"]
---
apiVersion: v1
kind: Service
metadata: { name: shop }
spec:
  selector: { app: shop }
  ports:
    - port: 80
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: shop }
spec:
  minAvailable: 2
  selector:
    matchLabels: { app: shop }
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: agent }
spec:
  selector:
    matchLabels: { app: agent }
  template:
    metadata:
      labels: { app: agent }
    spec:
      automountServiceAccountToken: false
      containers:
        - name: agent
          image: testbed/busybox:1
          command: [sh, -c, "until [ -e /node/incompatible ]; do sleep 0.2; done; exit 3"]
          volumeMounts:
            - { name: run, mountPath: /node }
      volumes:
        - name: run
          hostPath: { path: /run }
