# shellcheck shell=bash
# A private libvirtd, for the PID 1 of a private-host. Needs common.sh.

# start_supervised PIDFILE LOG COMMAND...: leaves the supervisor's pid in $!. The supervisor runs in
# its own session, so that it gets no signals from the terminal.
start_supervised() {
    # shellcheck disable=SC2154 # common.sh sets it.
    setsid "$repo/scripts/lib/supervise" "$1" "${@:3}" </dev/null &>>"$2" &
}

ensure_groups() {
    local group
    for group; do
        getent group "$group" >/dev/null || groupadd --system "$group"
    done
}

libvirtd_write_config() {
    cat >/etc/libvirt/libvirtd.conf <<END
host_uuid = "$(</proc/sys/kernel/random/uuid)"
auth_unix_ro = "none"
auth_unix_rw = "none"
unix_sock_rw_perms = "0700"
log_outputs = "3:stderr"
END
}

# QEMU stays root and unconfined: these settings are for tests, never for a real host.
libvirtd_write_qemu_config() {
    cat >/etc/libvirt/qemu.conf <<END
user = "root"
group = "root"
security_driver = "none"
dynamic_ownership = 0
remember_owner = 0
namespaces = []
cgroup_controllers = ["cpu", "cpuacct"]
END
}

# libvirtd_start SCRATCH: returns once libvirtd accepts connections. Exports LIBVIRT_DEFAULT_URI
# and DVPNODE_LIBVIRTD_PIDFILE. The log is /var/log/libvirtd.log.
libvirtd_start() {
    local directory
    mkdir -p /etc/libvirt
    for directory in /etc/libvirt /var/lib/libvirt /var/cache/libvirt; do
        mkdir -p "$1/libvirt$directory"
        mount --bind "$1/libvirt$directory" "$directory"
    done
    libvirtd_write_config
    libvirtd_write_qemu_config

    # On a terminal, virsh would start pkttyagent, which complains that polkit is not running.
    [[ ! -e /usr/bin/pkttyagent ]] || mount --bind /dev/null /usr/bin/pkttyagent

    # Debian's libvirtd looks these up before it reads qemu.conf.
    ensure_groups kvm libvirt-qemu
    getent passwd libvirt-qemu >/dev/null ||
        useradd --system --gid libvirt-qemu --home-dir /var/lib/libvirt libvirt-qemu

    export LIBVIRT_DEFAULT_URI=qemu:///system DVPNODE_LIBVIRTD_PIDFILE=$1/libvirtd.pid
    start_supervised "$1/virtlogd.pid" /var/log/libvirtd.log virtlogd
    start_supervised "$DVPNODE_LIBVIRTD_PIDFILE" /var/log/libvirtd.log libvirtd
    wait_for 30 test -S /run/libvirt/virtlogd-sock -a -S /run/libvirt/libvirt-sock
}

# libvirtd_probe_qemu [SECONDS]: the first capabilities query makes libvirt probe QEMU.
#
# QEMU 7.2 can hang if a client connects while its monitor is moving to the I/O thread, and libvirt
# then waits for ever. So a QEMU that is still being probed after SECONDS is killed. libvirt does
# not cache the failure, and probes again at the next query.
libvirtd_probe_qemu() {
    local _ pidfile
    for _ in 1 2 3; do
        timeout --foreground "${1:-60}" virsh capabilities >/dev/null 2>>/var/log/libvirtd.log &&
            return
        (($? == 124)) || return
        for pidfile in /var/lib/libvirt/qemu/qmp-*/qmp.pid; do
            pkill -KILL --pidfile "$pidfile" 2>/dev/null || continue
            say "libvirt's probe of QEMU does not finish; starting it again"
        done
    done
    return 1
}

# libvirtd_load_capabilities NAME: as libvirtd_probe_qemu, but with libvirt's capabilities cache
# kept between runs. Hosts that run QEMU in the same way share a NAME. libvirt validates each file,
# and probes again if QEMU, libvirt or KVM has changed. Call this before any client connects.
libvirtd_load_capabilities() {
    # shellcheck disable=SC2154 # common.sh sets cache_dir.
    local kept=$cache_dir/qemu-capabilities/$1 own=/var/cache/libvirt/qemu/capabilities file draft
    mkdir -p "$kept" "$own" || return
    find "$kept" -name '*.xml' -exec cp --target-directory="$own" {} + || return
    libvirtd_probe_qemu 20 || return
    for file in "$own"/*.xml; do
        [[ -f $file ]] || continue
        ! cmp --silent "$file" "$kept/${file##*/}" || continue
        # Other hosts may be reading or replacing the file.
        draft=$(mktemp --tmpdir="$kept") && cp "$file" "$draft" &&
            mv "$draft" "$kept/${file##*/}" || return
    done
}
