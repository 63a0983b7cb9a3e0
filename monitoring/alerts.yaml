# Alert rules for Prometheus. They expect the agents to be scraped by a job named dvpnode.
groups:
  - name: dvpnode
    rules:
      - alert: DvpnodeAgentDown
        expr: up{job="dvpnode"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The agent on {{ $labels.instance }} does not answer, so no VM is restarted.
          tip: dvpnode inspect

      - alert: DvpnodeLibvirtDown
        # A hung libvirtd keeps its connection for a while, but returns no statistics.
        expr: >-
          dvpnode_libvirt_up
          * ignoring (collector) dvpnode_collector_success{collector="domains"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: libvirtd on {{ $labels.instance }} does not answer the agent.
          tip: systemctl status libvirtd

      - alert: DvpnodeStoreFailing
        expr: increase(dvpnode_store_failed_commits_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: The agent on {{ $labels.instance }} cannot write its database.
          tip: journalctl -u dvpnode

      - alert: DvpnodeMachineStuck
        expr: >-
          sum without (phase) (dvpnode_vm_phase{phase=~"Pending|Starting|Stopping|Terminating"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} neither runs nor is stopped."
          tip: dvpnode inspect vm/{{ $labels.name }} -n {{ $labels.namespace }}

      - alert: DvpnodeMachineNotReady
        expr: >-
          dvpnode_vm_ready == 0
          and ignoring (phase) dvpnode_vm_phase{phase=~"Running|Pause|Degraded"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has not booted, is paused, or has lost a GPU."
          tip: dvpnode inspect vm/{{ $labels.name }} -n {{ $labels.namespace }}

      - alert: DvpnodeMachineCrashed
        expr: time() - dvpnode_vm_last_stop_time_seconds{reason=~"Crashed|Panicked"} < 900
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has ended: {{ $labels.reason }}."
          tip: dvpnode inspect vm/{{ $labels.name }} -n {{ $labels.namespace }}

      - alert: DvpnodeGroupHalted
        expr: dvpnode_group_phase{phase="Halted"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The group {{ $labels.namespace }}/{{ $labels.name }} has halted, and someone has to act.
          tip: dvpnode inspect group/{{ $labels.name }} -n {{ $labels.namespace }}

      - alert: DvpnodeGroupDegraded
        # By default, repair takes its second step after 20 minutes.
        expr: dvpnode_group_phase{phase="Degraded"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The group {{ $labels.namespace }}/{{ $labels.name }} has instances that stay unready.
          tip: dvpnode inspect group/{{ $labels.name }} -n {{ $labels.namespace }}

      - alert: DvpnodeGPUSetAside
        expr: dvpnode_gpu_quarantine
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The device at {{ $labels.address }} on {{ $labels.instance }} is quarantined, and is assigned to no VM.
          tip: dvpnode describe gpuquarantine/{{ $labels.quarantine }}

      - alert: DvpnodeStorageLow
        expr: dvpnode_storage_free_bytes / dvpnode_storage_size_bytes < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            The storage class {{ $labels.storage_class }} on {{ $labels.instance }} has
            {{ $value | humanizePercentage }} left. Guests pause when it is full.
          tip: dvpnode inspect storage

      - alert: DvpnodeStorageGone
        expr: dvpnode_storage_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The storage class {{ $labels.storage_class }} on {{ $labels.instance }} has no directory.
          tip: dvpnode inspect storage
