apiVersion: apps/v1
kind: Deployment
metadata:
  name: pool
spec:
  replicas: 2
  selector:
    matchLabels: {app: pool}
  template:
    metadata:
      labels: {app: pool}
    spec:
      # preStop, then the 50 seconds that a call may take
      terminationGracePeriodSeconds: 70
      automountServiceAccountToken: false
      # The default profiles forbid the namespaces and the /proc of a call's
      # sandbox. Kubernetes unmasks /proc only for a pod with users of its own.
      hostUsers: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        appArmorProfile: {type: Unconfined}
        seccompProfile: {type: Unconfined}
      containers:
        - name: pool
          image: atp-pool
          ports:
            - {name: mcp, containerPort: 8700}
          readinessProbe:
            tcpSocket: {port: mcp}
            periodSeconds: 5
          lifecycle:
            preStop:
              exec:
                command: [sleep, "10"]
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            procMount: Unmasked
          volumeMounts:
            - {name: secrets, mountPath: /run/secrets, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: secrets
          secret: {secretName: pool}
        - name: tmp
          emptyDir: {sizeLimit: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: pool
spec:
  selector: {app: pool}
  ports:
    - {name: mcp, port: 8700, targetPort: mcp}
