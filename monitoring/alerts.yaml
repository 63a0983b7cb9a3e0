# Alert rules for Prometheus. They expect the agents to be scraped by a job named dvpnode.
groups:
  - name: dvpnode
    rules:
      - alert: DvpnodeAgentDown
        expr: up{job="dvpnode"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The agent on {{ $labels.instance }} is not responding, so VMs that stop are not restarted.
          tip: dvpnode inspect

      - alert: DvpnodeLibvirtDown
        # A hung libvirtd keeps its connection for a while, but returns no statistics.
        expr: >-
          dvpnode_libvirt_up
          * ignoring (collector) dvpnode_collector_success{collector="domains"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: libvirtd on {{ $labels.instance }} is not responding to the agent.
          tip: systemctl status libvirtd

      - alert: DvpnodeStoreFailing
        expr: increase(dvpnode_store_failed_commits_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: The agent on {{ $labels.instance }} cannot write to its database.
          tip: journalctl -u dvpnode

      - alert: DvpnodeMachineStuck
        expr: >-
          sum without (phase) (dvpnode_vm_phase{phase=~"Pending|Starting|Stopping|Terminating"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The VM {{ $labels.namespace }}/{{ $labels.name }} has been pending, starting, stopping or terminating for 30 minutes."
          tip: dvpnode inspect vm/{{ $labels.name }} -n {{ $labels.namespace }}

      - alert: DvpnodeMachineNotReady
        expr: >-
          dvpnode_vm_ready == 0
          and ignoring (phase) dvpnode_vm_phase{phase=~"Running|Pause|Degraded"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The VM {{ $labels.namespace }}/{{ $labels.name }} has not booted, is paused, or has lost a GPU."
          tip: dvpnode inspect vm/{{ $labels.name }} -n {{ $labels.namespace }}

      - alert: DvpnodeMachineCrashed
        expr: time() - dvpnode_vm_last_stop_time_seconds{reason=~"Crashed|Panicked"} < 900
        labels: {severity: warning}
        annotations:
          summary: "The VM {{ $labels.namespace }}/{{ $labels.name }} has stopped unexpectedly: {{ $labels.reason }}."
          tip: dvpnode inspect vm/{{ $labels.name }} -n {{ $labels.namespace }}

      - alert: DvpnodeGroupHalted
        expr: dvpnode_group_phase{phase="Halted"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The group {{ $labels.namespace }}/{{ $labels.name }} has halted and requires manual intervention.
          tip: dvpnode inspect group/{{ $labels.name }} -n {{ $labels.namespace }}

      - alert: DvpnodeGroupDegraded
        # By default, the second step of automatic repair comes after 20 minutes.
        expr: dvpnode_group_phase{phase="Degraded"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The group {{ $labels.namespace }}/{{ $labels.name }} has instances that remain unready.
          tip: dvpnode inspect group/{{ $labels.name }} -n {{ $labels.namespace }}

      - alert: DvpnodeGPUSetAside
        expr: dvpnode_gpu_quarantine
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The device at {{ $labels.address }} on {{ $labels.instance }} is quarantined and cannot be assigned to a VM.
          tip: dvpnode describe gpuquarantine/{{ $labels.quarantine }}

      - alert: DvpnodeStorageLow
        expr: dvpnode_storage_free_bytes / dvpnode_storage_size_bytes < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            The storage class {{ $labels.storage_class }} on {{ $labels.instance }} has
            {{ $value | humanizePercentage }} free space left. VMs are paused when the space runs out.
          tip: dvpnode inspect storage

      - alert: DvpnodeStorageGone
        expr: dvpnode_storage_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The directory of the storage class {{ $labels.storage_class }} on {{ $labels.instance }} is unavailable.
          tip: dvpnode inspect storage
