apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "wasmr.name" . }}
  labels: {{- include "wasmr.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ include "wasmr.name" . }}-peers
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "wasmr.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "wasmr.labels" . | nindent 8 }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      # SIGTERM drains the node. The rest is for saying goodbye and deleting scratch files.
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 15 }}
      serviceAccountName: {{ .Values.serviceAccountName | quote }}
      automountServiceAccountToken: false
      # Kubernetes would set WASMR_* variables for a Service of that name.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        # Or else each start would open the node's private directories to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      imagePullSecrets: {{- toYaml .Values.imagePullSecrets | nindent 8 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      affinity: {{- toYaml .Values.affinity | nindent 8 }}
      containers:
        - name: node
          image: {{ required "set image to where you pushed what `make image` built" .Values.image | quote }}
          args:
            - node
            - --listen=[$(POD_IP)]:7070
            - --monitor=[$(POD_IP)]:9090
            - --join={{ include "wasmr.name" . }}-peers:7070
            - --dir=/var/lib/wasmr/node
            - --secret-file=/etc/wasmr/secret
            - --drain-timeout={{ .Values.drainSeconds }}s
            {{- range .Values.extraArgs }}
            - {{ . | quote }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          envFrom: {{- toYaml .Values.envFrom | nindent 12 }}
          ports:
            - {name: jobs, containerPort: 7070}
            - {name: gossip-tcp, containerPort: 7071}
            - {name: gossip-udp, containerPort: 7071, protocol: UDP}
            - {name: monitor, containerPort: 9090}
          # A start deletes what a crash left, which may take a while.
          startupProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: monitor}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: monitor}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/wasmr}
            - {name: tmp, mountPath: /tmp}
            - {name: secret, mountPath: /etc/wasmr, readOnly: true}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: secret
          secret:
            secretName: {{ .Values.secretName | quote }}
            defaultMode: 288 # 0440
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.storage.size }}
