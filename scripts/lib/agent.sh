# shellcheck shell=bash
# Runs the agent on a private-host. Needs common.sh, libvirtd.sh and a running libvirtd.

# Prints settings that admit 200 VMs with 2 cores and 512Mi each, whatever the size of this host.
agent_overcommit() {
    local mib=$(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE) >> 20))
    echo reserved_cpu=0
    echo reserved_memory=0
    echo "cpu_overcommit=$((400 / $(getconf _NPROCESSORS_ONLN) + 1))"
    echo "memory_overcommit=$((200 * 700 / mib + 1))"
}

# agent_start SCRATCH BUILD-DIR [SETTINGS]: exports the variables that clients and tests need to
# find the agent. SETTINGS is appended to its configuration file.
agent_start() {
    export DVPNODE_SOCKET=/run/dvpnode/dvpnode.sock DVPNODE_STATE_DIR=$1/state \
        DVPNODE_PIDFILE=$1/agent.pid DVPNODE_CONFIG=$1/dvpnode.conf \
        DVPNODE_IMPORT_DIR=$1/import DVPNODE_AGENT_LOG=$1/agent.log PATH=$1/bin:$PATH
    mkdir -m 755 /run/dvpnode "$DVPNODE_STATE_DIR" "$DVPNODE_IMPORT_DIR" "$1/bin"
    ensure_groups dvpnode dvpnode-view

    # Run a copy: other users may not reach the clone, and a rebuild must not affect a running test.
    flock "$2" install "$2/dvpnode" "$1/bin/"

    # shellcheck disable=SC2154 # common.sh sets cache_dir.
    cat >"$DVPNODE_CONFIG" <<END
[agent]
socket=$DVPNODE_SOCKET
state_dir=$DVPNODE_STATE_DIR
[libvirt]
uri=$LIBVIRT_DEFAULT_URI
[host]
$(agent_overcommit)
autoscale_interval=1
[images]
import_dirs=$cache_dir;$DVPNODE_IMPORT_DIR
${3-}
END
    start_supervised "$DVPNODE_PIDFILE" "$DVPNODE_AGENT_LOG" \
        "$1/bin/dvpnode" serve --config "$DVPNODE_CONFIG"
    agent_supervisor=$!
}

agent_answers() {
    timeout --foreground 10 dvpnode get clustervirtualimages &>/dev/null
}

agent_answers_or_has_died() {
    agent_answers || grep -qs '^supervise: ' "$DVPNODE_AGENT_LOG"
}

# Waits until the agent responds. Fails early if the agent exits during startup.
agent_wait() {
    wait_for 30 agent_answers_or_has_died && agent_answers
}

# agent_add_images NAME PATH [NAME PATH]...: returns once the images are ready.
agent_add_images() {
    local manifests='' objects=()
    while (($#)); do
        manifests+="---
apiVersion: virtualization.deckhouse.io/v1alpha2
kind: ClusterVirtualImage
metadata: {name: $1}
spec: {dataSource: {type: HTTP, http: {url: \"file://$2\"}}}
"
        objects+=("cvi/$1")
        shift 2
    done
    dvpnode apply -f - <<<"$manifests" >/dev/null &&
        dvpnode wait --for=condition=Ready --timeout=120s "${objects[@]}" >/dev/null
}

# Stops the agent gracefully, and prints any problems in its log, which is about to be deleted.
agent_stop() {
    kill -TERM "$agent_supervisor" 2>/dev/null || return 0
    if ! wait_for 20 has_ended "$agent_supervisor"; then
        show_log "$DVPNODE_AGENT_LOG"
        say "the agent did not stop on SIGTERM"
    elif grep -qE 'Sanitizer|runtime error:' "$DVPNODE_AGENT_LOG"; then
        say "a sanitizer has reported on the agent:"
        sed -nE '/Sanitizer|runtime error:/,$p' "$DVPNODE_AGENT_LOG" | head -n 200 >&2 || true
    elif ! wait "$agent_supervisor"; then
        show_log "$DVPNODE_AGENT_LOG"
        say "the agent did not exit with status 0 on SIGTERM"
    fi
}
