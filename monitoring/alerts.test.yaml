# promtool test rules monitoring/alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a restart of the agent or of libvirtd is no outage
    interval: 1m
    input_series:
      - {series: 'up{job="dvpnode", instance="a"}', values: 1 0 1 0x10}
      - {series: 'up{job="other", instance="a"}', values: 0x13}
      - {series: 'dvpnode_libvirt_up{instance="down"}', values: 1 0 1 0x10}
      - {series: 'dvpnode_collector_success{instance="down", collector="domains"}', values: 1x13}
      - {series: 'dvpnode_libvirt_up{instance="hung"}', values: 1x13}
      - {series: 'dvpnode_collector_success{instance="hung", collector="domains"}', values: 1 0 1 0x10}
      - {series: 'dvpnode_libvirt_up{instance="well"}', values: 1x13}
      - {series: 'dvpnode_collector_success{instance="well", collector="domains"}', values: 1x13}
      - {series: 'dvpnode_collector_success{instance="well", collector="storage"}', values: 0x13}
    alert_rule_test:
      - {eval_time: 7m, alertname: DvpnodeAgentDown}
      - {eval_time: 7m, alertname: DvpnodeLibvirtDown}
      - eval_time: 8m
        alertname: DvpnodeAgentDown
        exp_alerts:
          - exp_labels: {severity: critical, job: dvpnode, instance: a}
            exp_annotations:
              summary: The agent on a is not responding, so VMs that stop are not restarted.
              tip: dvpnode inspect
      - eval_time: 8m
        alertname: DvpnodeLibvirtDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: down}
            exp_annotations:
              summary: libvirtd on down is not responding to the agent.
              tip: systemctl status libvirtd
          - exp_labels: {severity: critical, instance: hung}
            exp_annotations:
              summary: libvirtd on hung is not responding to the agent.
              tip: systemctl status libvirtd

  - name: a failed commit alerts for ten minutes
    interval: 1m
    input_series:
      - {series: 'dvpnode_store_failed_commits_total{instance="a"}', values: 0 0 1x20}
    alert_rule_test:
      - {eval_time: 1m, alertname: DvpnodeStoreFailing}
      - eval_time: 2m
        alertname: DvpnodeStoreFailing
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: The agent on a cannot write to its database.
              tip: journalctl -u dvpnode
      - {eval_time: 13m, alertname: DvpnodeStoreFailing}

  - name: a VM is stuck even if its starts keep failing, but not if it is stopped
    interval: 1m
    input_series:
      - {series: 'dvpnode_vm_phase{namespace="n", name="loop", phase="Pending"}', values: 1x9 0 1x30}
      - {series: 'dvpnode_vm_phase{namespace="n", name="loop", phase="Starting"}', values: 0x9 1 0x30}
      - {series: 'dvpnode_vm_phase{namespace="n", name="off", phase="Pending"}', values: 0x40}
      - {series: 'dvpnode_vm_phase{namespace="n", name="off", phase="Stopped"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 29m, alertname: DvpnodeMachineStuck}
      - eval_time: 30m
        alertname: DvpnodeMachineStuck
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", name: loop}
            exp_annotations:
              summary: The VM n/loop has been pending, starting, stopping or terminating for 30 minutes.
              tip: dvpnode inspect vm/loop -n n

  - name: only a running VM is expected to be ready
    interval: 1m
    input_series:
      - {series: 'dvpnode_vm_ready{namespace="n", name="mute"}', values: 0x12}
      - {series: 'dvpnode_vm_phase{namespace="n", name="mute", phase="Running"}', values: 1x12}
      - {series: 'dvpnode_vm_ready{namespace="n", name="slow"}', values: 0x5 1x6}
      - {series: 'dvpnode_vm_phase{namespace="n", name="slow", phase="Running"}', values: 1x12}
      - {series: 'dvpnode_vm_ready{namespace="n", name="off"}', values: 0x12}
      - {series: 'dvpnode_vm_phase{namespace="n", name="off", phase="Running"}', values: 0x12}
    alert_rule_test:
      - eval_time: 10m
        alertname: DvpnodeMachineNotReady
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", name: mute}
            exp_annotations:
              summary: The VM n/mute has not booted, is paused, or has lost a GPU.
              tip: dvpnode inspect vm/mute -n n

  - name: a crash alerts for a quarter of an hour, and a requested stop is not
    interval: 1m
    input_series:
      - {series: 'dvpnode_vm_last_stop_time_seconds{namespace="n", name="a", reason="Panicked"}', values: _ 60x20}
      - {series: 'dvpnode_vm_last_stop_time_seconds{namespace="n", name="b", reason="Requested"}', values: _ 60x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: DvpnodeMachineCrashed
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", name: a, reason: Panicked}
            exp_annotations:
              summary: "The VM n/a has stopped unexpectedly: Panicked."
              tip: dvpnode inspect vm/a -n n
      - {eval_time: 16m, alertname: DvpnodeMachineCrashed}

  - name: hardware that needs a hand
    interval: 1m
    input_series:
      - {series: 'dvpnode_gpu_quarantine{instance="a", address="0000:19:00.0", quarantine="q"}', values: 1x6}
      - {series: 'dvpnode_storage_size_bytes{instance="a", storage_class="full"}', values: 100x6}
      - {series: 'dvpnode_storage_free_bytes{instance="a", storage_class="full"}', values: 9x6}
      - {series: 'dvpnode_storage_size_bytes{instance="a", storage_class="roomy"}', values: 100x6}
      - {series: 'dvpnode_storage_free_bytes{instance="a", storage_class="roomy"}', values: 10x6}
      - {series: 'dvpnode_storage_ready{instance="a", storage_class="roomy"}', values: 1x6}
      - {series: 'dvpnode_storage_ready{instance="a", storage_class="nfs"}', values: 0x6}
    alert_rule_test:
      - eval_time: 5m
        alertname: DvpnodeGPUSetAside
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, address: "0000:19:00.0", quarantine: q}
            exp_annotations:
              summary: The device at 0000:19:00.0 on a is quarantined and cannot be assigned to a VM.
              tip: dvpnode describe gpuquarantine/q
      - eval_time: 5m
        alertname: DvpnodeStorageLow
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, storage_class: full}
            exp_annotations:
              summary: The storage class full on a has 9% free space left. VMs are paused when the space runs out.
              tip: dvpnode inspect storage
      - eval_time: 5m
        alertname: DvpnodeStorageGone
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, storage_class: nfs}
            exp_annotations:
              summary: The directory of the storage class nfs on a is unavailable.
              tip: dvpnode inspect storage

  - name: a group that recovers in time, or only waits, is no trouble
    interval: 1m
    input_series:
      - {series: 'dvpnode_group_phase{namespace="n", name="halted", phase="Halted"}', values: 1x30}
      - {series: 'dvpnode_group_phase{namespace="n", name="halted", phase="Degraded"}', values: 0x30}
      - {series: 'dvpnode_group_phase{namespace="n", name="reverted", phase="Halted"}', values: 1x3 0x26}
      - {series: 'dvpnode_group_phase{namespace="n", name="sick", phase="Degraded"}', values: 1x30}
      - {series: 'dvpnode_group_phase{namespace="n", name="repaired", phase="Degraded"}', values: 1x22 0x7}
      - {series: 'dvpnode_group_phase{namespace="n", name="patient", phase="Waiting"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: DvpnodeGroupHalted}
      - eval_time: 5m
        alertname: DvpnodeGroupHalted
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", name: halted, phase: Halted}
            exp_annotations:
              summary: The group n/halted has halted and requires manual intervention.
              tip: dvpnode inspect group/halted -n n
      - {eval_time: 29m, alertname: DvpnodeGroupDegraded}
      - eval_time: 30m
        alertname: DvpnodeGroupDegraded
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", name: sick, phase: Degraded}
            exp_annotations:
              summary: The group n/sick has instances that remain unready.
              tip: dvpnode inspect group/sick -n n
