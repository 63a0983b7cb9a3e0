<domain type="qemu">
  <name>default_secure-boot</name>
  <uuid>38316489-c6ee-4d29-8b0b-a054911210c1</uuid>
  <metadata>
    <dvpnode:machine xmlns:dvpnode="https://dvpnode.io/xmlns/1" format="1" uid="38316489-c6ee-4d29-8b0b-a054911210c1" plan="8463eee732ae21cdabf51a94355078533dc55df6d1c8532edbdae82651a9a121"/>
  </metadata>
  <maxMemory slots="16" unit="KiB">33554432</maxMemory>
  <memory unit="KiB">8388608</memory>
  <vcpu current="17">32</vcpu>
  <vcpus>
    <vcpu id="0" enabled="yes" hotpluggable="no"/>
    <vcpu id="1" enabled="yes" hotpluggable="no"/>
    <vcpu id="2" enabled="yes" hotpluggable="no"/>
    <vcpu id="3" enabled="yes" hotpluggable="no"/>
    <vcpu id="4" enabled="yes" hotpluggable="no"/>
    <vcpu id="5" enabled="yes" hotpluggable="no"/>
    <vcpu id="6" enabled="yes" hotpluggable="no"/>
    <vcpu id="7" enabled="yes" hotpluggable="no"/>
    <vcpu id="8" enabled="yes" hotpluggable="no"/>
    <vcpu id="9" enabled="no" hotpluggable="yes"/>
    <vcpu id="10" enabled="no" hotpluggable="yes"/>
    <vcpu id="11" enabled="no" hotpluggable="yes"/>
    <vcpu id="12" enabled="no" hotpluggable="yes"/>
    <vcpu id="13" enabled="no" hotpluggable="yes"/>
    <vcpu id="14" enabled="no" hotpluggable="yes"/>
    <vcpu id="15" enabled="no" hotpluggable="yes"/>
    <vcpu id="16" enabled="yes" hotpluggable="yes"/>
    <vcpu id="17" enabled="yes" hotpluggable="yes"/>
    <vcpu id="18" enabled="yes" hotpluggable="yes"/>
    <vcpu id="19" enabled="yes" hotpluggable="yes"/>
    <vcpu id="20" enabled="yes" hotpluggable="yes"/>
    <vcpu id="21" enabled="yes" hotpluggable="yes"/>
    <vcpu id="22" enabled="yes" hotpluggable="yes"/>
    <vcpu id="23" enabled="yes" hotpluggable="yes"/>
    <vcpu id="24" enabled="no" hotpluggable="yes"/>
    <vcpu id="25" enabled="no" hotpluggable="yes"/>
    <vcpu id="26" enabled="no" hotpluggable="yes"/>
    <vcpu id="27" enabled="no" hotpluggable="yes"/>
    <vcpu id="28" enabled="no" hotpluggable="yes"/>
    <vcpu id="29" enabled="no" hotpluggable="yes"/>
    <vcpu id="30" enabled="no" hotpluggable="yes"/>
    <vcpu id="31" enabled="no" hotpluggable="yes"/>
  </vcpus>
  <cputune>
    <shares>340</shares>
  </cputune>
  <cpu mode="host-model">
    <topology sockets="2" cores="16" threads="1"/>
    <numa>
      <cell id="0" cpus="0-31" memory="8388608" unit="KiB"/>
    </numa>
  </cpu>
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
    <panic model="isa"/>
    <watchdog model="i6300esb" action="reset">
      <address type="pci" domain="0" bus="0" slot="7" function="0"/>
    </watchdog>
  </devices>
</domain>
