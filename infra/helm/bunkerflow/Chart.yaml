apiVersion: v2
name: bunkerflow
description: An ingestion gateway for bunker fuel trades, with a process per role
type: application
version: 0.1.0
kubeVersion: ">=1.27.0-0"
