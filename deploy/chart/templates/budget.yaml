apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "wasmr.name" . }}
  labels: {{- include "wasmr.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "wasmr.selector" . | nindent 6 }}
