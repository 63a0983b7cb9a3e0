# shellcheck shell=bash
# Shared by the recipes. scripts/images runs a recipe's `build` as root in an empty folder, and
# expects image.qcow2 there. Nothing here needs a loop device.

# Self-tests, mitigations and timer checks cost seconds under emulation and help no test.
readonly kernel_arguments=(
    "console=ttyS0,115200" mitigations=off cryptomgr.notests no_timer_check nokaslr
    memhp_default_state=online
)

# bootstrap FOLDER MMDEBSTRAP-OPTION...: Debian 12, from where the host's apt gets it. If the host
# has no such source, mmdebstrap picks its own.
bootstrap() {
    local folder=$1 sources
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
    # The folder is private, so apt's own user could not download into it.
    echo 'APT::Sandbox::User "root";' >>apt.conf

    mmdebstrap --mode=root --architectures=amd64 --aptopt="$PWD/apt.conf" "$@" \
        bookworm "$folder" "${sources[@]}"
    rm -f "$folder/etc/apt/apt.conf.d/99mmdebstrap"
}

# copy_files FROM TO: the clone's owner and umask must not reach the guest.
copy_files() {
    tar -C "$1" --owner=0 --group=0 --mode=u=rwX,go=rX -cf - . |
        tar -C "$2" --keep-directory-symlink -xf -
}

# configure_loaders ARGUMENT...: both loaders boot esp/vmlinuz and esp/initrd at once, with no menu.
configure_loaders() {
    local arguments="${kernel_arguments[*]} $*"
    printf '%s\n' "linux /vmlinuz $arguments" 'initrd /initrd' boot >esp/grub.cfg
    printf '%s\n' 'default linux' 'label linux' 'linux /vmlinuz' 'initrd /initrd' \
        "append $arguments" >esp/syslinux.cfg
}

# make_disk DISK_MIB ESP_MIB: disk.raw, whose first partition is an EFI system partition with the
# files of esp/. It begins at 1 MiB. BIOS starts SYSLINUX, which loads a kernel seconds faster than
# GRUB does under emulation.
make_disk() {
    truncate --size="$1M" disk.raw
    sfdisk --quiet disk.raw <<<"start=1MiB, size=$2MiB, type=ef, bootable"
    mkfs.fat -n ESP -h 2048 -C esp.raw $(($2 * 1024))
    mcopy -s -i esp.raw esp/* ::
    dd if=esp.raw of=disk.raw bs=1M seek=1 conv=notrunc,sparse status=none
    syslinux --offset $((1 << 20)) --install disk.raw
    dd if=/usr/lib/syslinux/mbr/mbr.bin of=disk.raw conv=notrunc status=none
}

finish_disk() {
    qemu-img convert -f raw -O qcow2 disk.raw image.qcow2
}
