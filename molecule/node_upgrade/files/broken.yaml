---
# Each drain gives its pod a new name, and the baseline must still excuse it.
apiVersion: apps/v1
kind: Deployment
metadata: { name: broken }
spec:
  selector:
    matchLabels: { app: broken }
  template:
    metadata:
      labels: { app: broken }
    spec:
      automountServiceAccountToken: false
      containers:
        - { name: app, image: testbed/missing:1, imagePullPolicy: Never }
