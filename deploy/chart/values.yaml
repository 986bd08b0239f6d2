# Where you pushed what `make image` built, such as registry.example.com/wasmr:v1. Required.
image: ""
imagePullSecrets: []

# An existing Secret whose key `secret` holds what `wasmr secret` printed.
secretName: wasmr

replicas: 3

# A node takes a slot for each CPU of its limit, and at least two. Its tasks get 1 GiB for each slot,
# but at most half of the memory limit. --slots and --memory in extraArgs override both.
resources:
  requests: {cpu: "2", memory: 4Gi}
  limits: {cpu: "2", memory: 4Gi}

# Each node's volume holds its identity, its caches, and the shuffle data of running jobs.
storage:
  size: 100Gi
  className: ""

# How long a node that is asked to stop waits for the jobs that need it.
drainSeconds: 300

# For credentials, data roots and the like.
extraArgs: []
env: []
envFrom: []
extraVolumes: []
extraVolumeMounts: []
serviceAccountName: ""

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
