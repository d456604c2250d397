# yaml-language-server: $schema=../schema/node-groups.schema.json
cluster: demo

# A top-level key that starts with x- only holds anchors.
x-common: &common
  tags:
    cost-center: ${stack:platform/demo#costCenter}
  disk: { size: 50, type: gp3, encrypted: true }

nodeGroups:
  # A fixed number of nodes that cannot be deleted by mistake.
  - name: system
    <<: *common
    instanceTypes: [m7g.large]
    size: { count: 2 }
    taints: ["CriticalAddonsOnly=true:NoSchedule"]
    protected: true

  # Autoscaled, with a script that runs before each node joins.
  - name: web
    <<: *common
    instanceTypes: [m6i.large]
    size: { min: 2, max: 12, initial: 3 }
    labels:
      tier: web
      app-version: 1.10
    kubeletExtraArgs: --max-pods=58
    maxUnavailable: 25%
    userData: |
      #!/bin/bash
      echo "${HOSTNAME} joins ${cluster:name}" > /etc/motd

  # GPU nodes that scale from zero. The instance type picks the NVIDIA image.
  - name: training
    <<: *common
    amiFamily: Bottlerocket
    instanceTypes: [g5.xlarge]
    size: { min: 0, max: 4 }
    labels:
      gpu: true
    taints:
      - key: nvidia.com/gpu
        effect: NoSchedule

  # Spot nodes over one on-demand node, in a plain Auto Scaling group.
  - name: ci
    <<: *common
    kind: self-managed
    instanceTypes: [c6i.xlarge, c6a.xlarge, c5.xlarge]
    capacityType: SPOT
    mixedInstances: { onDemandBase: 1, onDemandPercentage: 0 }
    size: { min: 1, max: 20 }
    labels:
      team: ${stack:platform/demo#team}
