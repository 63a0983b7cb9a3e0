<domain type="kvm">
  <name>cluster-a_worker-1</name>
  <uuid>25d7f889-8584-44aa-8d76-3a4bc02d09ea</uuid>
  <metadata>
    <dvpnode:machine xmlns:dvpnode="https://dvpnode.io/xmlns/1" format="1" uid="25d7f889-8584-44aa-8d76-3a4bc02d09ea" plan="27eeeea0d27b74553a809be8bc612b4e0490a03fe5d7a219929f1c82a99d0051"/>
  </metadata>
  <maxMemory slots="16" unit="KiB">8388608</maxMemory>
  <memory unit="KiB">2097152</memory>
  <vcpu current="12">16</vcpu>
  <cputune>
    <shares>480</shares>
  </cputune>
  <cpu mode="host-passthrough">
    <topology sockets="1" cores="16" threads="1"/>
    <numa>
      <cell id="0" cpus="0-15" memory="2097152" unit="KiB"/>
    </numa>
  </cpu>
  <os firmware="efi">
    <type arch="x86_64" machine="q35">hvm</type>
    <firmware>
      <feature enabled="no" name="enrolled-keys"/>
      <feature enabled="no" name="secure-boot"/>
    </firmware>
    <nvram>/srv/dvpnode/vms/25d7f889-8584-44aa-8d76-3a4bc02d09ea/nvram.fd</nvram>
  </os>
  <features>
    <acpi/>
    <apic/>
  </features>
  <on_crash>preserve</on_crash>
  <clock offset="utc">
    <timer name="rtc" tickpolicy="catchup"/>
    <timer name="pit" tickpolicy="delay"/>
    <timer name="hpet" present="no"/>
  </clock>
  <pm>
    <suspend-to-mem enabled="no"/>
    <suspend-to-disk enabled="no"/>
  </pm>
  <devices>
    <disk type="file" device="disk">
      <driver name="qemu" type="qcow2" cache="none" discard="unmap"/>
      <source file="/srv/dvpnode/disks/25247eb8-fb2c-4553-8f83-abc132929f6a.qcow2"/>
      <backingStore type="file">
        <format type="qcow2"/>
        <source file="/srv/dvpnode/images/032c87a8-d6fa-4797-810c-441b6a70988e.img"/>
        <backingStore/>
      </backingStore>
      <target dev="sda" bus="scsi"/>
      <serial>f857b7da6bd1c21cc208a8c08abe6a23</serial>
      <boot order="1"/>
      <address type="drive" controller="0" bus="0" target="0" unit="0"/>
    </disk>
    <disk type="file" device="cdrom">
      <driver name="qemu" type="raw"/>
      <source file="/srv/dvpnode/vms/25d7f889-8584-44aa-8d76-3a4bc02d09ea/seed.iso"/>
      <target dev="sdz" bus="scsi"/>
      <readonly/>
      <address type="drive" controller="0" bus="0" target="1" unit="0"/>
    </disk>
    <controller type="scsi" index="0" model="virtio-scsi">
      <address type="pci" domain="0" bus="2" slot="0" function="0"/>
    </controller>
    <interface type="bridge">
      <source bridge="br0"/>
      <model type="virtio"/>
      <rom enabled="no"/>
      <address type="pci" domain="0" bus="1" slot="0" function="0"/>
    </interface>
    <serial type="pty">
      <log file="/srv/dvpnode/vms/25d7f889-8584-44aa-8d76-3a4bc02d09ea/serial.log" append="on"/>
    </serial>
    <controller type="virtio-serial" index="0">
      <address type="pci" domain="0" bus="3" slot="0" function="0"/>
    </controller>
    <channel type="unix">
      <target type="virtio" name="org.qemu.guest_agent.0"/>
    </channel>
    <video>
      <model type="vga"/>
    </video>
    <rng model="virtio">
      <backend model="random">/dev/urandom</backend>
      <address type="pci" domain="0" bus="4" slot="0" function="0"/>
    </rng>
    <controller type="usb" model="none"/>
    <memballoon model="none"/>
    <panic model="isa"/>
    <watchdog model="i6300esb" action="reset">
      <address type="pci" domain="0" bus="0" slot="7" function="0"/>
    </watchdog>
  </devices>
</domain>
