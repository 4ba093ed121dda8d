# Agents send to firstfault-collector:4317 or :4318. It runs deploy/collector/load-balancing.yaml.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: firstfault-collector
spec:
  serviceName: firstfault-collector
  replicas: 2  # With the same list, all choose the same replica for a trace.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: firstfault-collector}
  template:
    metadata:
      labels: {app.kubernetes.io/name: firstfault-collector}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: collector
          image: otel/opentelemetry-collector-contrib:0.165.0
          args: [--config=/etc/collector/load-balancing.yaml]
          env:
            - name: REPLICAS
              value: "[firstfault-0.firstfault:4317, firstfault-1.firstfault:4317, firstfault-2.firstfault:4317]"
            - {name: LISTEN_GRPC, value: "0.0.0.0:4317"}
            - {name: LISTEN_HTTP, value: "0.0.0.0:4318"}
            - {name: QUEUE_DIR, value: /var/lib/collector/queue}
          ports:
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
          readinessProbe:
            tcpSocket: {port: otlp-http}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: queue, mountPath: /var/lib/collector}
            - {name: config, mountPath: /etc/collector, readOnly: true}
      volumes:
        - {name: config, configMap: {name: firstfault-collector}}
  volumeClaimTemplates:
    - metadata:
        name: queue
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: firstfault-collector
spec:
  selector: {app.kubernetes.io/name: firstfault-collector}
  ports:
    - {name: otlp-grpc, port: 4317, appProtocol: grpc}
    - {name: otlp-http, port: 4318}
