# Nodes find each other by this name. A node is not ready until it has joined, so it must list all.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "wasmr.name" . }}-peers
  labels: {{- include "wasmr.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "wasmr.selector" . | nindent 4 }}
  ports:
    - {name: jobs, port: 7070, targetPort: jobs}
    - {name: monitor, port: 9090, targetPort: monitor}
---
# Clients make their first request to this one, and then talk to the pods.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "wasmr.name" . }}
  labels: {{- include "wasmr.labels" . | nindent 4 }}
spec:
  selector: {{- include "wasmr.selector" . | nindent 4 }}
  ports:
    - {name: jobs, port: 7070, targetPort: jobs}
