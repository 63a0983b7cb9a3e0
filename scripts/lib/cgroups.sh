# shellcheck shell=bash
# A cgroup subtree for each private host. libvirt names a guest's cgroup after its ID and name, so
# two hosts would otherwise share their guests' cgroups. Only the CPU controllers are delegated.

is_cgroup_v2() {
    [[ $(stat -f -c %T /sys/fs/cgroup) == cgroup2fs ]]
}

# Prints "CONTROLLERS DIRECTORY" for this process's cgroup in each v1 CPU hierarchy.
cgroups_v1() {
    local controllers path target root
    while IFS=: read -r _ controllers path; do
        [[ ,$controllers, =~ ,cpu(acct)?, ]] || continue
        read -r target root < <(findmnt -nr -t cgroup -O "$controllers" -o TARGET,FSROOT) || continue
        echo "$controllers $target/${path#"$root"}"
    done </proc/self/cgroup
}

# cgroups_enter NAME LIST: moves this shell into new cgroups, and writes their paths to LIST.
cgroups_enter() {
    local parent parents
    if is_cgroup_v2; then
        # A v2 cgroup that has processes, as ours does, cannot enable controllers for its children.
        parents=(/sys/fs/cgroup)
    else
        mapfile -t parents < <(cgroups_v1 | cut -d' ' -f2-)
    fi
    for parent in "${parents[@]}"; do
        echo "$parent/$1" >>"$2"
        mkdir "$parent/$1" && echo 0 >"$parent/$1/cgroup.procs" || return
    done
}

# cgroups_mount v1|v2: needs a fresh /sys, and a cgroup namespace created after cgroups_enter.
cgroups_mount() {
    local controllers
    if [[ $1 == v2 ]]; then
        mount -t cgroup2 cgroup2 /sys/fs/cgroup
        # Leave the root cgroup empty, so that it can enable controllers for its children.
        mkdir /sys/fs/cgroup/init
        echo 0 >/sys/fs/cgroup/init/cgroup.procs
        grep -qw cpu /sys/fs/cgroup/cgroup.controllers ||
            say "the host's cgroups do not pass on the cpu controller; CPU shares will not work"
        return
    fi
    mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
    while IFS=: read -r _ controllers _; do
        [[ ,$controllers, =~ ,cpu(acct)?, ]] || continue
        mount --mkdir -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/$controllers"
        # libvirt insists on these links where two controllers share a hierarchy.
        if [[ $controllers == *,* ]]; then
            ln -s "$controllers" /sys/fs/cgroup/cpu
            ln -s "$controllers" /sys/fs/cgroup/cpuacct
        fi
    done </proc/self/cgroup
}

# cgroups_remove LIST: fails while any of the cgroups still has a process.
cgroups_remove() {
    local directory
    [[ -e $1 ]] || return 0
    while read -r directory; do
        [[ ! -d $directory ]] || find "$directory" -depth -type d -delete || return
    done <"$1"
}
