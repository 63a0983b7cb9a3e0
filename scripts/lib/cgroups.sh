# shellcheck shell=bash
# A cgroup subtree for each private host. libvirt names a guest's cgroup after its id and name, so
# without one, two hosts would share their guests' cgroups. Only CPU controllers are passed on.

is_cgroup_v2() {
    [[ $(stat -f -c %T /sys/fs/cgroup) == cgroup2fs ]]
}

# Prints "CONTROLLERS FOLDER" for this process's cgroup in each v1 hierarchy that concerns CPUs.
cgroups_v1() {
    local controllers path target root
    while IFS=: read -r _ controllers path; do
        [[ ,$controllers, =~ ,cpu(acct)?, ]] || continue
        read -r target root < <(findmnt -nr -t cgroup -O "$controllers" -o TARGET,FSROOT) || continue
        echo "$controllers $target/${path#"$root"}"
    done </proc/self/cgroup
}

# cgroups_enter NAME RECORD: moves this shell into new cgroups, which it lists in the file RECORD.
cgroups_enter() {
    local parent parents
    if is_cgroup_v2; then
        # A v2 cgroup with processes in it, as ours is, cannot give controllers to children.
        parents=(/sys/fs/cgroup)
    else
        mapfile -t parents < <(cgroups_v1 | cut -d' ' -f2-)
    fi
    for parent in "${parents[@]}"; do
        echo "$parent/$1" >>"$2"
        mkdir "$parent/$1" && echo 0 >"$parent/$1/cgroup.procs" || return
    done
}

# cgroups_mount v1|v2: on a fresh /sys, in a cgroup namespace made after cgroups_enter.
cgroups_mount() {
    local controllers
    if [[ $1 == v2 ]]; then
        mount -t cgroup2 cgroup2 /sys/fs/cgroup
        # Empty the top, for the same reason as above.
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

# cgroups_remove RECORD: fails while a process is left in one.
cgroups_remove() {
    local folder
    [[ -e $1 ]] || return 0
    while read -r folder; do
        [[ ! -d $folder ]] || find "$folder" -depth -type d -delete || return
    done <"$1"
}
