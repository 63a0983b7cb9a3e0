<domain type="qemu">
  <name>default_gpus-16</name>
  <uuid>e603bbe1-c496-4356-841b-b78df23092ad</uuid>
  <metadata>
    <dvpnode:machine xmlns:dvpnode="https://dvpnode.io/xmlns/1" format="1" uid="e603bbe1-c496-4356-841b-b78df23092ad" plan="1b46988275ba4d8c383ec53f9eaeaa6ca1fa07a03b26b1248d4d6cfe2917c845"/>
  </metadata>
  <memory unit="KiB">943718400</memory>
  <vcpu>8</vcpu>
  <cputune>
    <shares>320</shares>
    <vcpupin vcpu="0" cpuset="0-15"/>
    <vcpupin vcpu="1" cpuset="0-15"/>
    <vcpupin vcpu="2" cpuset="0-15"/>
    <vcpupin vcpu="3" cpuset="0-15"/>
    <vcpupin vcpu="4" cpuset="16-31"/>
    <vcpupin vcpu="5" cpuset="16-31"/>
    <vcpupin vcpu="6" cpuset="16-31"/>
    <vcpupin vcpu="7" cpuset="16-31"/>
  </cputune>
  <cpu mode="host-model">
    <topology sockets="2" cores="4" threads="1"/>
    <maxphysaddr mode="emulate" bits="42"/>
    <numa>
      <cell id="0" cpus="0-3" memory="471859200" unit="KiB"/>
      <cell id="1" cpus="4-7" memory="471859200" unit="KiB"/>
    </numa>
  </cpu>
  <os firmware="efi">
    <type arch="x86_64" machine="q35">hvm</type>
    <firmware>
      <feature enabled="no" name="enrolled-keys"/>
      <feature enabled="no" name="secure-boot"/>
    </firmware>
    <nvram>/var/lib/dvpnode/vms/e603bbe1-c496-4356-841b-b78df23092ad/nvram.fd</nvram>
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
      <source file="/var/lib/dvpnode/disks/392ebd32-9781-479b-832d-a5b6fb725fcc.qcow2"/>
      <backingStore type="file">
        <format type="qcow2"/>
        <source file="/var/lib/dvpnode/images/032c87a8-d6fa-4797-810c-441b6a70988e.img"/>
        <backingStore/>
      </backingStore>
      <target dev="sda" bus="scsi"/>
      <serial>4e0f9de771ca63b351d880b9c66b376a</serial>
      <boot order="1"/>
      <address type="drive" controller="0" bus="0" target="0" unit="0"/>
    </disk>
    <disk type="file" device="cdrom">
      <driver name="qemu" type="raw"/>
      <source file="/var/lib/dvpnode/vms/e603bbe1-c496-4356-841b-b78df23092ad/seed.iso"/>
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
      <log file="/var/lib/dvpnode/vms/e603bbe1-c496-4356-841b-b78df23092ad/serial.log" append="on"/>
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
      <pcihole64 unit="KiB">2147483648</pcihole64>
    </controller>
    <controller type="pci" index="5" model="pcie-expander-bus">
      <target busNr="206">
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
    <controller type="pci" index="26" model="pcie-expander-bus">
      <target busNr="227">
        <node>1</node>
      </target>
      <address type="pci" domain="0" bus="0" slot="9" function="0"/>
    </controller>
    <controller type="pci" index="27" model="pcie-root-port">
      <address type="pci" domain="0" bus="26" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="28" model="pcie-switch-upstream-port">
      <address type="pci" domain="0" bus="27" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="29" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="28" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="30" model="pcie-switch-upstream-port">
      <address type="pci" domain="0" bus="29" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="31" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="30" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="32" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="30" slot="1" function="0"/>
    </controller>
    <controller type="pci" index="33" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="28" slot="1" function="0"/>
    </controller>
    <controller type="pci" index="34" model="pcie-switch-upstream-port">
      <address type="pci" domain="0" bus="33" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="35" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="34" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="36" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="34" slot="1" function="0"/>
    </controller>
    <controller type="pci" index="37" model="pcie-root-port">
      <address type="pci" domain="0" bus="26" slot="1" function="0"/>
    </controller>
    <controller type="pci" index="38" model="pcie-switch-upstream-port">
      <address type="pci" domain="0" bus="37" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="39" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="38" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="40" model="pcie-switch-upstream-port">
      <address type="pci" domain="0" bus="39" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="41" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="40" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="42" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="40" slot="1" function="0"/>
    </controller>
    <controller type="pci" index="43" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="38" slot="1" function="0"/>
    </controller>
    <controller type="pci" index="44" model="pcie-switch-upstream-port">
      <address type="pci" domain="0" bus="43" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="45" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="44" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="46" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="44" slot="1" function="0"/>
    </controller>
    <controller type="pci" index="47" model="pcie-root-port">
      <address type="pci" domain="0" bus="26" slot="2" function="0"/>
    </controller>
    <controller type="pci" index="48" model="pcie-switch-upstream-port">
      <address type="pci" domain="0" bus="47" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="49" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="48" slot="0" function="0"/>
    </controller>
    <controller type="pci" index="50" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="48" slot="1" function="0"/>
    </controller>
    <controller type="pci" index="51" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="48" slot="2" function="0"/>
    </controller>
    <controller type="pci" index="52" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="48" slot="3" function="0"/>
    </controller>
    <controller type="pci" index="53" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="48" slot="4" function="0"/>
    </controller>
    <controller type="pci" index="54" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="48" slot="5" function="0"/>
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
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x1c" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="31" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x1d" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="32" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x20" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="35" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x21" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="36" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x27" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="41" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x28" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="42" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x2b" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="45" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x2c" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="46" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x30" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="49" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x31" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="50" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x32" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="51" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x33" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="52" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x34" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="53" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x35" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="54" slot="0" function="0"/>
    </hostdev>
  </devices>
  <numatune>
    <memnode cellid="0" mode="strict" nodeset="0"/>
    <memnode cellid="1" mode="strict" nodeset="1"/>
  </numatune>
  <qemu:commandline xmlns:qemu="http://libvirt.org/schemas/domain/qemu/1.0">
    <qemu:arg value="-global"/>
    <qemu:arg value="pcie-root-port.io-reserve=0"/>
    <qemu:arg value="-fw_cfg"/>
    <qemu:arg value="name=opt/ovmf/X-PciMmio64Mb,string=2097152"/>
  </qemu:commandline>
</domain>
