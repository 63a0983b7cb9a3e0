<domain type="qemu">
  <name>default_gpus-8</name>
  <uuid>d1353104-0cff-4ff1-8c92-be7e184e7b58</uuid>
  <metadata>
    <dvpnode:machine xmlns:dvpnode="https://dvpnode.io/xmlns/1" format="1" uid="d1353104-0cff-4ff1-8c92-be7e184e7b58" plan="8a076e43cbca9b4c5eb3c63872d461efc9106d50ef1751082c2c8fc093354c8d"/>
  </metadata>
  <memory unit="KiB">419430400</memory>
  <vcpu>8</vcpu>
  <cputune>
    <shares>320</shares>
    <vcpupin vcpu="0" cpuset="0-15"/>
    <vcpupin vcpu="1" cpuset="0-15"/>
    <vcpupin vcpu="2" cpuset="0-15"/>
    <vcpupin vcpu="3" cpuset="0-15"/>
    <vcpupin vcpu="4" cpuset="0-15"/>
    <vcpupin vcpu="5" cpuset="0-15"/>
    <vcpupin vcpu="6" cpuset="0-15"/>
    <vcpupin vcpu="7" cpuset="0-15"/>
  </cputune>
  <cpu mode="host-model">
    <topology sockets="1" cores="8" threads="1"/>
    <maxphysaddr mode="emulate" bits="43"/>
    <numa>
      <cell id="0" cpus="0-7" memory="419430400" unit="KiB"/>
    </numa>
  </cpu>
  <os firmware="efi">
    <type arch="x86_64" machine="q35">hvm</type>
    <firmware>
      <feature enabled="yes" name="enrolled-keys"/>
      <feature enabled="yes" name="secure-boot"/>
    </firmware>
    <nvram>/var/lib/dvpnode/vms/d1353104-0cff-4ff1-8c92-be7e184e7b58/nvram-secure.fd</nvram>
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
      <source file="/var/lib/dvpnode/disks/51e41610-16a9-4307-8380-151373d5d013.qcow2"/>
      <backingStore type="file">
        <format type="qcow2"/>
        <source file="/var/lib/dvpnode/images/032c87a8-d6fa-4797-810c-441b6a70988e.img"/>
        <backingStore/>
      </backingStore>
      <target dev="sda" bus="scsi"/>
      <serial>fcb994908afdbb105df4211375edf6e7</serial>
      <boot order="1"/>
      <address type="drive" controller="0" bus="0" target="0" unit="0"/>
    </disk>
    <disk type="file" device="cdrom">
      <driver name="qemu" type="raw"/>
      <source file="/var/lib/dvpnode/vms/d1353104-0cff-4ff1-8c92-be7e184e7b58/seed.iso"/>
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
      <log file="/var/lib/dvpnode/vms/d1353104-0cff-4ff1-8c92-be7e184e7b58/serial.log" append="on"/>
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
      <pcihole64 unit="KiB">4294967296</pcihole64>
    </controller>
    <controller type="pci" index="5" model="pcie-expander-bus">
      <target busNr="235">
        <node>0</node>
      </target>
      <address type="pci" domain="0" bus="0" slot="8" function="0"/>
    </controller>
    <controller type="pci" index="6" model="pcie-root-port">
      <address type="pci" domain="0" bus="5" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="7" model="pcie-switch-upstream-port">
      <address type="pci" domain="0" bus="6" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="8" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="7" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="9" model="pcie-switch-upstream-port">
      <address type="pci" domain="0" bus="8" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="10" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="9" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="11" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="9" slot="1" function="0"/>
    </controller>
    <controller type="pci" index="12" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="7" slot="1" function="0"/>
    </controller>
    <controller type="pci" index="13" model="pcie-switch-upstream-port">
      <address type="pci" domain="0" bus="12" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="14" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="13" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="15" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="13" slot="1" function="0"/>
    </controller>
    <controller type="pci" index="16" model="pcie-root-port">
      <address type="pci" domain="0" bus="5" slot="1" function="0"/>
    </controller>
    <controller type="pci" index="17" model="pcie-switch-upstream-port">
      <address type="pci" domain="0" bus="16" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="18" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="17" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="19" model="pcie-switch-upstream-port">
      <address type="pci" domain="0" bus="18" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="20" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="19" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="21" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="19" slot="1" function="0"/>
    </controller>
    <controller type="pci" index="22" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="17" slot="1" function="0"/>
    </controller>
    <controller type="pci" index="23" model="pcie-switch-upstream-port">
      <address type="pci" domain="0" bus="22" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="24" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="23" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="25" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="23" slot="1" function="0"/>
    </controller>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x06" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="10" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x07" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="11" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x0a" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="14" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x0b" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="15" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x11" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="20" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x12" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="21" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x15" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="24" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x16" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="25" slot="0" function="0"/>
    </hostdev>
  </devices>
  <numatune>
    <memnode cellid="0" mode="strict" nodeset="0"/>
  </numatune>
  <qemu:commandline xmlns:qemu="http://libvirt.org/schemas/domain/qemu/1.0">
    <qemu:arg value="-global"/>
    <qemu:arg value="pcie-root-port.io-reserve=0"/>
    <qemu:arg value="-fw_cfg"/>
    <qemu:arg value="name=opt/ovmf/X-PciMmio64Mb,string=4194304"/>
  </qemu:commandline>
</domain>
