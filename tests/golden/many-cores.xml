<domain type="qemu">
  <name>default_many-cores</name>
  <uuid>70aa2172-417f-410e-8af4-1d3f0fa2aa65</uuid>
  <metadata>
    <dvpnode:machine xmlns:dvpnode="https://dvpnode.io/xmlns/1" format="1" uid="70aa2172-417f-410e-8af4-1d3f0fa2aa65" plan="a04c441344edecf0ba56e24db7ba7bd4a29175897f485ca4d7646e4793e98589"/>
  </metadata>
  <memory unit="KiB">1073741824</memory>
  <vcpu>256</vcpu>
  <cputune>
    <shares>10000</shares>
  </cputune>
  <cpu mode="host-model">
    <topology sockets="8" cores="32" threads="1"/>
  </cpu>
  <os firmware="efi">
    <type arch="x86_64" machine="q35">hvm</type>
    <firmware>
      <feature enabled="no" name="enrolled-keys"/>
      <feature enabled="no" name="secure-boot"/>
    </firmware>
    <nvram>/var/lib/dvpnode/vms/70aa2172-417f-410e-8af4-1d3f0fa2aa65/nvram.fd</nvram>
  </os>
  <features>
    <acpi/>
    <apic/>
    <ioapic driver="qemu"/>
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
      <source file="/var/lib/dvpnode/disks/a38302e9-5bec-4575-8ccc-a75e092c1f38.qcow2"/>
      <backingStore type="file">
        <format type="qcow2"/>
        <source file="/var/lib/dvpnode/images/032c87a8-d6fa-4797-810c-441b6a70988e.img"/>
        <backingStore/>
      </backingStore>
      <target dev="sda" bus="scsi"/>
      <serial>7b828f0de7e27efc28789802b1686794</serial>
      <boot order="1"/>
      <address type="drive" controller="0" bus="0" target="0" unit="0"/>
    </disk>
    <disk type="file" device="cdrom">
      <driver name="qemu" type="raw"/>
      <source file="/var/lib/dvpnode/vms/70aa2172-417f-410e-8af4-1d3f0fa2aa65/seed.iso"/>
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
      <log file="/var/lib/dvpnode/vms/70aa2172-417f-410e-8af4-1d3f0fa2aa65/serial.log" append="on"/>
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
    <iommu model="intel">
      <driver intremap="on" eim="on"/>
    </iommu>
  </devices>
</domain>
