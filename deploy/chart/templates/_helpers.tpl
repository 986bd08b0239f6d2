{{/* A StatefulSet's name must leave room for a hash in a label of 63 characters. */}}
{{- define "wasmr.name" -}}
{{ .Release.Name | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "wasmr.selector" -}}
app.kubernetes.io/name: wasmr
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "wasmr.labels" -}}
{{ include "wasmr.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
