<domain type="qemu">
  <name>default_defaults</name>
  <uuid>dd5fb0de-687b-4456-822f-af7b9b4fd21b</uuid>
  <metadata>
    <dvpnode:machine xmlns:dvpnode="https://dvpnode.io/xmlns/1" format="1" uid="dd5fb0de-687b-4456-822f-af7b9b4fd21b" plan="aebc376919ad6d6708ea8e8278387c214837c30733cfe0581e0534c1e861bf1b"/>
  </metadata>
  <maxMemory slots="16" unit="KiB">16777216</maxMemory>
  <memory unit="KiB">4194304</memory>
  <vcpu current="4">16</vcpu>
  <cputune>
    <shares>160</shares>
  </cputune>
  <cpu mode="host-model">
    <topology sockets="1" cores="16" threads="1"/>
    <numa>
      <cell id="0" cpus="0-15" memory="4194304" unit="KiB"/>
    </numa>
  </cpu>
  <os firmware="efi">
    <type arch="x86_64" machine="q35">hvm</type>
    <firmware>
      <feature enabled="no" name="enrolled-keys"/>
      <feature enabled="no" name="secure-boot"/>
    </firmware>
    <nvram>/var/lib/dvpnode/vms/dd5fb0de-687b-4456-822f-af7b9b4fd21b/nvram.fd</nvram>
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
      <source file="/var/lib/dvpnode/disks/c922dfa2-115d-4319-8f87-d7136230a878.qcow2"/>
      <backingStore type="file">
        <format type="qcow2"/>
        <source file="/var/lib/dvpnode/images/032c87a8-d6fa-4797-810c-441b6a70988e.img"/>
        <backingStore/>
      </backingStore>
      <target dev="sda" bus="scsi"/>
      <serial>83e3d25328ed7e676b44e626b3490729</serial>
      <boot order="1"/>
      <address type="drive" controller="0" bus="0" target="0" unit="0"/>
    </disk>
    <disk type="file" device="cdrom">
      <driver name="qemu" type="raw"/>
      <source file="/var/lib/dvpnode/vms/dd5fb0de-687b-4456-822f-af7b9b4fd21b/seed.iso"/>
      <target dev="sdz" bus="scsi"/>
      <readonly/>
      <address type="drive" controller="0" bus="0" target="1" unit="0"/>
    </disk>
    <controller type="scsi" index="0" model="virtio-scsi">
      <address type="pci" domain="0" bus="2" slot="0" function="0"/>
    </controller>
    <interface type="network">
      <source network="dvpnode"/>
      <model type="virtio"/>
      <rom enabled="no"/>
      <address type="pci" domain="0" bus="1" slot="0" function="0"/>
    </interface>
    <serial type="pty">
      <log file="/var/lib/dvpnode/vms/dd5fb0de-687b-4456-822f-af7b9b4fd21b/serial.log" append="on"/>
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
