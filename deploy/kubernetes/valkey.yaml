# One server, which loses nothing in a restart. Turns wait while it is away.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: valkey
spec:
  serviceName: valkey
  selector:
    matchLabels: {app: valkey}
  template:
    metadata:
      labels: {app: valkey}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: valkey
          image: valkey/valkey:9
          command:
            - sh
            - -c
            - >-
              exec valkey-server --dir /data --appendonly yes --appendfsync always
              --maxmemory 2gb --maxmemory-policy noeviction
              --requirepass "$$(cat /run/secrets/valkey.password)"
          ports:
            - {name: valkey, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: valkey}
            periodSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 3Gi}
            # a rewrite of the append-only file can double the memory
            limits: {memory: 4608Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /run/secrets, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: valkey}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
# Not headless: the name must resolve when nginx starts, even if Valkey is away.
apiVersion: v1
kind: Service
metadata:
  name: valkey
spec:
  selector: {app: valkey}
  ports:
    - {name: valkey, port: 6379, targetPort: valkey}
