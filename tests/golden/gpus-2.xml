<domain type="qemu">
  <name>default_gpus-2</name>
  <uuid>44bc89d6-eff0-4849-8936-005209aea862</uuid>
  <metadata>
    <dvpnode:machine xmlns:dvpnode="https://dvpnode.io/xmlns/1" format="1" uid="44bc89d6-eff0-4849-8936-005209aea862" plan="222122140b06c707eefcb0bef2bca0d4baa883fc951299dd5b92cbb22e70d410"/>
  </metadata>
  <memory unit="KiB">67108864</memory>
  <vcpu>2</vcpu>
  <cputune>
    <shares>80</shares>
    <vcpupin vcpu="0" cpuset="0-15"/>
    <vcpupin vcpu="1" cpuset="0-15"/>
  </cputune>
  <cpu mode="host-model">
    <topology sockets="1" cores="2" threads="1"/>
    <maxphysaddr mode="emulate" bits="39"/>
    <numa>
      <cell id="0" cpus="0-1" memory="67108864" unit="KiB"/>
    </numa>
  </cpu>
  <os firmware="efi">
    <type arch="x86_64" machine="q35">hvm</type>
    <firmware>
      <feature enabled="no" name="enrolled-keys"/>
      <feature enabled="no" name="secure-boot"/>
    </firmware>
    <nvram>/var/lib/dvpnode/vms/44bc89d6-eff0-4849-8936-005209aea862/nvram.fd</nvram>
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
      <source file="/var/lib/dvpnode/disks/1396bf3a-dff3-441b-874b-fb065acb1e01.qcow2"/>
      <backingStore type="file">
        <format type="qcow2"/>
        <source file="/var/lib/dvpnode/images/032c87a8-d6fa-4797-810c-441b6a70988e.img"/>
        <backingStore/>
      </backingStore>
      <target dev="sda" bus="scsi"/>
      <serial>4ef6894027232528ddb598dd9b62ea24</serial>
      <boot order="1"/>
      <address type="drive" controller="0" bus="0" target="0" unit="0"/>
    </disk>
    <disk type="file" device="cdrom">
      <driver name="qemu" type="raw"/>
      <source file="/var/lib/dvpnode/vms/44bc89d6-eff0-4849-8936-005209aea862/seed.iso"/>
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
      <log file="/var/lib/dvpnode/vms/44bc89d6-eff0-4849-8936-005209aea862/serial.log" append="on"/>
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
      <pcihole64 unit="KiB">268435456</pcihole64>
    </controller>
    <controller type="pci" index="5" model="pcie-expander-bus">
      <target busNr="251">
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
    <controller type="pci" index="9" model="pcie-switch-downstream-port">
      <address type="pci" domain="0" bus="7" slot="1" function="0"/>
    </controller>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x06" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="8" slot="0" function="0"/>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="no">
      <driver name="vfio"/>
      <source>
        <address domain="0x0000" bus="0x07" slot="0x00" function="0x0"/>
      </source>
      <address type="pci" domain="0" bus="9" slot="0" function="0"/>
    </hostdev>
  </devices>
  <numatune>
    <memnode cellid="0" mode="strict" nodeset="0"/>
  </numatune>
  <qemu:commandline xmlns:qemu="http://libvirt.org/schemas/domain/qemu/1.0">
    <qemu:arg value="-fw_cfg"/>
    <qemu:arg value="name=opt/ovmf/X-PciMmio64Mb,string=262144"/>
  </qemu:commandline>
</domain>
