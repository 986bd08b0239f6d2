apiVersion: v2
name: wasmr
description: A cluster of wasmr nodes
type: application
version: 0.1.0
kubeVersion: ">=1.25.0-0"
