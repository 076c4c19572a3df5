---
# It calls the Service from every node, and logs to a file that the kubelet serves.
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: client }
spec:
  selector:
    matchLabels: { app: client }
  template:
    metadata:
      labels: { app: client }
    spec:
      automountServiceAccountToken: false
      hostNetwork: true
      containers:
        - name: client
          image: testbed/busybox:1
          command:
            - sh
            - -c
            - |
              while sleep 0.2; do
                printf 'GET / HTTP/1.0\r\n\r\n' | nc -w 5 "$SHOP_SERVICE_HOST" 80 | grep -q open && echo answered || date
              done >>/log/calls
          volumeMounts:
            - { name: log, mountPath: /log }
      volumes:
        - name: log
          hostPath: { path: /var/log }
