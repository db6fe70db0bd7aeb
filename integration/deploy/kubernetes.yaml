# winnow as a pod of its own. To run it as a sidecar, copy its container and volumes
# into another pod; with restartPolicy: Always it may go under initContainers.
# It needs: kubectl create secret generic winnow --from-file=api-key --from-file=ca.crt
apiVersion: v1
kind: ConfigMap
metadata:
  name: winnow
data:
  winnow.yaml: |
    url: https://elasticsearch-es-http:9200
    api_key_file: /run/secrets/winnow/api-key
    ca_file: /run/secrets/winnow/ca.crt
    log_format: json
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: winnow
spec:
  replicas: 1
  selector:
    matchLabels: {app: winnow}
  template:
    metadata:
      labels: {app: winnow}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {fsGroup: 65532}
      containers:
        - name: winnow
          image: winnow # push the Dockerfile's image to your registry, and name it here
          env:
            - {name: WINNOW_CONFIG, value: /etc/winnow/winnow.yaml}
            - {name: WINNOW_METRICS, value: ":9747"} # the probes come from outside the pod
          ports:
            - {name: metrics, containerPort: 9747}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            failureThreshold: 18
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
          # Leave this one out of a sidecar, or a fault here takes the whole pod out of service.
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: winnow-config, mountPath: /etc/winnow, readOnly: true}
            - {name: winnow-secrets, mountPath: /run/secrets/winnow, readOnly: true}
            - {name: winnow-models, mountPath: /var/lib/winnow}
      volumes:
        - name: winnow-config
          configMap: {name: winnow}
        - name: winnow-secrets
          secret: {secretName: winnow}
        - name: winnow-models # a new pod trains them again; use a claim to keep them
          emptyDir: {}
