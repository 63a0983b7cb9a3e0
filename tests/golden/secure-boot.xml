<domain type="qemu">
  <name>default_secure-boot</name>
  <uuid>38316489-c6ee-4d29-8b0b-a054911210c1</uuid>
  <metadata>
    <dvpnode:machine xmlns:dvpnode="https://dvpnode.io/xmlns/1" format="1" uid="38316489-c6ee-4d29-8b0b-a054911210c1" plan="c6c8a25f85bc10d621d4b7c3a45e85ee2ff6d2bf7685096b2ab116e2aab752d6"/>
  </metadata>
  <memory unit="KiB">8388608</memory>
  <vcpu current="17">18</vcpu>
  <cputune>
    <shares>340</shares>
  </cputune>
  <os firmware="efi">
    <type arch="x86_64" machine="q35">hvm</type>
    <firmware>
      <feature enabled="yes" name="enrolled-keys"/>
      <feature enabled="yes" name="secure-boot"/>
    </firmware>
    <nvram>/var/lib/dvpnode/vms/38316489-c6ee-4d29-8b0b-a054911210c1/nvram-secure.fd</nvram>
  </os>
  <features>
    <acpi/>
    <apic/>
    <smm state="on"/>
  </features>
  <cpu mode="host-model">
    <topology sockets="2" cores="9" threads="1"/>
  </cpu>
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
      <source file="/var/lib/dvpnode/disks/7110393d-fa93-4a31-82d9-2340a51133b0.qcow2"/>
      <backingStore type="file">
        <format type="qcow2"/>
        <source file="/var/lib/dvpnode/images/032c87a8-d6fa-4797-810c-441b6a70988e.img"/>
        <backingStore/>
      </backingStore>
      <target dev="sda" bus="scsi"/>
      <serial>e0d3687467197999b08acaabff61c28e</serial>
      <boot order="1"/>
      <address type="drive" controller="0" bus="0" target="0" unit="0"/>
    </disk>
    <disk type="file" device="disk">
      <driver name="qemu" type="qcow2" cache="none" discard="unmap"/>
      <source file="/var/lib/dvpnode/disks/67eb7b94-1620-474d-83b4-2c1acaa6d4e1.qcow2"/>
      <backingStore/>
      <target dev="sdb" bus="scsi"/>
      <serial>eaf47e6df4b987b03c911610c0582b2a</serial>
      <address type="drive" controller="0" bus="0" target="0" unit="1"/>
    </disk>
    <disk type="file" device="disk">
      <driver name="qemu" type="qcow2" cache="none" discard="unmap"/>
      <source file="/var/lib/dvpnode/disks/b77e4e2c-1e14-4261-8fc5-f702b864ed1a.qcow2"/>
      <backingStore/>
      <target dev="sdc" bus="scsi"/>
      <serial>436a3e0d4ed9f3a565b6353986751870</serial>
      <address type="drive" controller="0" bus="0" target="0" unit="2"/>
    </disk>
    <disk type="file" device="disk">
      <driver name="qemu" type="qcow2" cache="none" discard="unmap"/>
      <source file="/var/lib/dvpnode/disks/b556389c-b2ef-4a20-86cd-573a33ce7c9e.qcow2"/>
      <backingStore/>
      <target dev="sdd" bus="scsi"/>
      <serial>dba5553b49f7dd4fb5e66b91dbbae30a</serial>
      <address type="drive" controller="0" bus="0" target="0" unit="3"/>
    </disk>
    <disk type="file" device="cdrom">
      <driver name="qemu" type="raw"/>
      <source file="/var/lib/dvpnode/vms/38316489-c6ee-4d29-8b0b-a054911210c1/seed.iso"/>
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
      <log file="/var/lib/dvpnode/vms/38316489-c6ee-4d29-8b0b-a054911210c1/serial.log" append="on"/>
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
  </devices>
</domain>
