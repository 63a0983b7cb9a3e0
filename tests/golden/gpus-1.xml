<domain type="qemu">
  <name>default_gpus-1</name>
  <uuid>5f4b9168-8394-4c22-82c9-1a1b588e422b</uuid>
  <metadata>
    <dvpnode:machine xmlns:dvpnode="https://dvpnode.io/xmlns/1" format="1" uid="5f4b9168-8394-4c22-82c9-1a1b588e422b" plan="64ec36984b962c27097dc83808ec27de575ff329f3a131eccfa9fe89f41a0596"/>
  </metadata>
  <memory unit="KiB">4194304</memory>
  <vcpu>2</vcpu>
  <cputune>
    <shares>80</shares>
  </cputune>
  <cpu mode="host-model">
    <topology sockets="1" cores="2" threads="1"/>
    <maxphysaddr mode="emulate" bits="36"/>
  </cpu>
  <os>
    <type arch="x86_64" machine="q35">hvm</type>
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
      <source file="/var/lib/dvpnode/disks/05ebb635-34f0-425c-8a50-d991eedf6d47.qcow2"/>
      <backingStore type="file">
        <format type="qcow2"/>
        <source file="/var/lib/dvpnode/images/032c87a8-d6fa-4797-810c-441b6a70988e.img"/>
        <backingStore/>
      </backingStore>
      <target dev="sda" bus="scsi"/>
      <serial>b011e5a8723f95915e3344cc80722683</serial>
      <boot order="1"/>
      <address type="drive" controller="0" bus="0" target="0" unit="0"/>
    </disk>
    <disk type="file" device="cdrom">
      <driver name="qemu" type="raw"/>
      <source file="/var/lib/dvpnode/vms/5f4b9168-8394-4c22-82c9-1a1b588e422b/seed.iso"/>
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
      <log file="/var/lib/dvpnode/vms/5f4b9168-8394-4c22-82c9-1a1b588e422b/serial.log" append="on"/>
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
    <controller type="pci" index="0" model="pcie-root">
      <pcihole64 unit="KiB">33554432</pcihole64>
    </controller>
    <controller type="pci" index="5" model="pcie-root-port">
      <address type="pci" domain="0" bus="0" slot="24" function="0" multifunction="on"/>
    </controller>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x02" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="5" slot="0" function="0" multifunction="on"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x02" slot="0x00" function="0x1"/>
      </source>
      <address type="pci" domain="0" bus="5" slot="0" function="1"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x02" slot="0x00" function="0x2"/>
      </source>
      <address type="pci" domain="0" bus="5" slot="0" function="2"/>
    </hostdev>
  </devices>
</domain>
