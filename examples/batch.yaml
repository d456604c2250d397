# One group's spec: the body of PUT /v1/clusters/demo/node-groups/batch.
name: batch
instanceTypes: [m6i.large]
size: { min: 1, max: 10, initial: 2 }
labels:
  cost-center: ${stack:platform/demo#costCenter}
taints:
  - key: dedicated
    value: ${stack:platform/demo#team}
    effect: NoSchedule
