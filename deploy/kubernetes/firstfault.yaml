# Three replicas, each with its own disk and a name that outlasts it. docs/operate/deployment.md has the steps.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: firstfault
spec:
  serviceName: firstfault
  replicas: 3  # Keep REPLICAS in collector.yaml the same.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: firstfault}
  template:
    metadata:
      labels: {app.kubernetes.io/name: firstfault}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: firstfault
          image: firstfault:0.1.0  # Build the Dockerfile, and name your registry here.
          env:
            - {name: FIRSTFAULT_EXPORT, value: "grpc://jaeger:4317"}  # Your backend.
            - {name: FIRSTFAULT_CONTRACTS, value: /etc/firstfault/contracts}
            # A folder of its own can be private. The top of the volume belongs to root.
            - {name: FIRSTFAULT_DATA_DIR, value: /var/lib/firstfault/data}
            - {name: FIRSTFAULT_DISK_BUDGET_MIB, value: "8192"}
          ports:
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
            - {name: admin, containerPort: 13133}
          startupProbe:  # A full buffer is checked and read before the ports open.
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: buffer, mountPath: /var/lib/firstfault}
            - {name: contracts, mountPath: /etc/firstfault/contracts, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: contracts, configMap: {name: firstfault-contracts}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: buffer
      spec:
        accessModes: [ReadWriteOnce]  # A block device: SQLite is not safe on a network file system.
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: firstfault
spec:
  clusterIP: None  # Only for the replicas' names. Balancing by connection would split traces.
  publishNotReadyAddresses: true  # A replica that is full keeps its name, and tells the Collector to retry.
  selector: {app.kubernetes.io/name: firstfault}
  ports:
    - {name: otlp-grpc, port: 4317}
    - {name: admin, port: 13133}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: firstfault
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: firstfault}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: firstfault
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: firstfault}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: firstfault-collector}
      ports:
        - port: otlp-grpc
    - ports:  # Health and metrics, from anywhere.
        - port: admin
