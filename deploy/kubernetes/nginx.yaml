apiVersion: apps/v1
kind: Deployment
metadata:
  name: nginx
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app: nginx}
  template:
    metadata:
      labels: {app: nginx}
    spec:
      # preStop, then atp_drain_time, then time to hand over what is left
      terminationGracePeriodSeconds: 140
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 101
        runAsGroup: 101
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: nginx}
      containers:
        - name: nginx
          image: atp-nginx
          ports:
            - {name: http, containerPort: 8080}
            - {name: monitoring, containerPort: 9113}
          readinessProbe:
            httpGet: {path: /status, port: monitoring}
            periodSeconds: 5
            timeoutSeconds: 3
          # Not /status: restarting nginx does not mend Valkey.
          livenessProbe:
            httpGet: {path: /alive, port: monitoring}
            timeoutSeconds: 5
          lifecycle:
            # Requests still arrive until every node has dropped this pod from
            # the Service. The image's stop signal, SIGQUIT, then starts the drain.
            preStop:
              exec:
                command: [sleep, "10"]
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            # two workers' atp_worker_memory, and their connections
            limits: {memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: configuration, mountPath: /etc/nginx/nginx.conf, subPath: nginx.conf}
            - {name: configuration, mountPath: /etc/nginx/audit.conf, subPath: audit.conf}
            - {name: secrets, mountPath: /run/secrets, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: configuration
          configMap: {name: nginx}
        - name: secrets
          projected:
            sources:
              - secret: {name: nginx}
              - secret: {name: pool}
              - secret: {name: valkey}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: nginx
spec:
  selector: {app: nginx}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nginx
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: nginx}
