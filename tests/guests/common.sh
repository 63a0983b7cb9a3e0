# shellcheck shell=bash
# Shared by the recipes. scripts/images runs a recipe's `build` as root in an empty directory, and
# expects image.qcow2 there. Nothing here needs a loop device.

# Self-tests, mitigations and timer checks cost seconds under emulation and help no test. With
# random addresses, QEMU would translate the C library again for every process.
readonly kernel_arguments=(
    "console=ttyS0,115200" mitigations=off cryptomgr.notests no_timer_check nokaslr
    norandmaps init_on_alloc=0 memhp_default_state=online
)

# None of these helps a test, and each costs time under emulation.
readonly masked_units=(
    apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer
    e2scrub_reap.service fstrim.timer getty-static.service getty@tty1.service
    dev-hugepages.mount dev-mqueue.mount sys-fs-fuse-connections.mount sys-kernel-config.mount
    sys-kernel-debug.mount sys-kernel-tracing.mount proc-sys-fs-binfmt_misc.automount
    modprobe@.service systemd-binfmt.service systemd-firstboot.service systemd-pstore.service
)

# bootstrap DIRECTORY MMDEBSTRAP-OPTION...: installs Debian 12 from the host's apt sources. If the
# host has no such source, mmdebstrap uses its default mirror.
bootstrap() {
    local directory=$1 sources
    shift
    # shellcheck disable=SC2016 # apt expands these.
    mapfile -t sources < <(
        apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' \
            'Origin: Debian' 'Identifier: Packages' 'Component: main' |
            grep -E ' bookworm(-updates|-security)? main$' | sort -u
    )
    [[ ${sources[*]} == *' bookworm main'* ]] || sources=()
    apt-config dump --no-empty Acquire::http Acquire::https Acquire::Check-Date \
        Acquire::Check-Valid-Until >apt.conf
    # The directory is private, so apt's own user could not download into it.
    echo 'APT::Sandbox::User "root";' >>apt.conf

    mmdebstrap --mode=root --architectures=amd64 --aptopt="$PWD/apt.conf" "$@" \
        bookworm "$directory" "${sources[@]}"
    rm -f "$directory/etc/apt/apt.conf.d/99mmdebstrap"
}

# copy_files FROM TO: the clone's owner and umask must not reach the guest.
copy_files() {
    tar -C "$1" --owner=0 --group=0 --mode=u=rwX,go=rX -cf - . |
        tar -C "$2" --keep-directory-symlink -xf -
}

# install_system FILES MMDEBSTRAP-OPTION...: installs a system with systemd in root/, and copies its
# kernel to esp/.
install_system() {
    # The settings go in first: the kernel's package builds the initramfs from them.
    mkdir -p settings/etc/tiny-initramfs esp
    copy_files "$1" settings
    # By default, tiny-initramfs would include the drivers of the host that builds the image.
    printf '%s\n' AUTO_MODULES=no MICROCODE=no \
        INCLUDE_MODULES=virtio_pci,virtio_rng,virtio_net,virtio_blk,sd_mod,sr_mod,virtio_scsi \
        >settings/etc/tiny-initramfs/tiny-initramfs.conf
    bootstrap root "${@:2}" \
        --include='systemd-sysv udev dbus libnss-myhostname linux-image-cloud-amd64 tiny-initramfs' \
        --dpkgopt=force-unsafe-io \
        --dpkgopt='path-exclude=/usr/share/doc/*' \
        --dpkgopt='path-exclude=/usr/share/locale/*' \
        --dpkgopt='path-exclude=/usr/share/man/*' \
        --essential-hook='sync-in settings /'
    chroot root systemctl mask "${masked_units[@]}"
    cp root/boot/vmlinuz-* esp/vmlinuz
    cp root/boot/initrd.img-* esp/initrd

    # Remove the settings that came from the build host.
    echo localhost >root/etc/hostname
    : >root/etc/resolv.conf
    : >root/etc/apt/sources.list
}

# configure_loaders ARGUMENT...: makes both loaders boot esp/vmlinuz and esp/initrd, with no menu.
configure_loaders() {
    local arguments="${kernel_arguments[*]} $*"
    printf '%s\n' "linux /vmlinuz $arguments" 'initrd /initrd' boot >esp/grub.cfg
    printf '%s\n' 'default linux' 'label linux' 'linux /vmlinuz' 'initrd /initrd' \
        "append $arguments" >esp/syslinux.cfg
}

# make_disk DISK_MIB ESP_MIB: creates disk.raw. Its first partition begins at 1 MiB, and is an EFI
# system partition with the files of esp/. BIOS starts SYSLINUX, which under emulation loads a
# kernel seconds faster than GRUB does.
make_disk() {
    truncate --size="$1M" disk.raw
    sfdisk --quiet disk.raw <<<"start=1MiB, size=$2MiB, type=ef, bootable"
    mkfs.fat -n ESP -h 2048 -C esp.raw $(($2 * 1024))
    mcopy -s -i esp.raw esp/* ::
    dd if=esp.raw of=disk.raw bs=1M seek=1 conv=notrunc,sparse status=none
    syslinux --offset $((1 << 20)) --install disk.raw
    dd if=/usr/lib/syslinux/mbr/mbr.bin of=disk.raw conv=notrunc status=none
}

# add_partition DISK_MIB ESP_MIB MKE2FS-OPTION...: fills the rest of disk.raw with ext4.
add_partition() {
    local start_mib=$(($2 + 1))
    sfdisk --quiet --append disk.raw <<<"start=${start_mib}MiB, type=83"
    mke2fs -q -t ext4 "${@:3}" -E "offset=$((start_mib << 20)),nodiscard" \
        disk.raw "$(($1 - start_mib))M"
}

finish_disk() {
    qemu-img convert -f raw -O qcow2 disk.raw image.qcow2
}
