/* Declares the subcommands. cli/dispatch.c lists them in the order shown in the help. */
#pragma once

#include "cli/common/command.h"

extern const Command apply_command, delete_command, describe_command, get_command, image_command,
    inspect_command, logs_command, render_command, restart_command, serve_command, start_command,
    stop_command, validate_command, wait_command, console_command, create_command, explain_command,
    proxy_command, shutdown_command, migrate_command, peer_command, cordon_command,
    uncordon_command, drain_command, scale_command, rollout_command, annotate_command,
    backup_command, restore_command, cluster_command;
