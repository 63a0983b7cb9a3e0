#pragma once

#include "vm/subnet.h"

#define DEFAULT_CONFIG "/etc/dvpnode/dvpnode.conf"

typedef enum {
    ACCELERATOR_AUTO,
    ACCELERATOR_KVM,
    ACCELERATOR_TCG,
} Accelerator;

typedef struct {
    char *socket;
    char *state_dir;
    char *libvirt_uri;
    Accelerator accelerator;
    char *bridge; /* NULL for the NAT network. */
    char *network_name;
    Subnet subnet;
    GStrv import_dirs;
    GStrv reserved_gpus;
    GPtrArray *gpu_sets;
    unsigned handover_timeout_s;
} Config;

/* With no `path` it reads $DVPNODE_CONFIG, or else DEFAULT_CONFIG if that exists. */
Config *config_load(const char *path, GError **error);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

/* Why guests will run without KVM, or NULL if they will have it. */
const char *config_kvm_obstacle(const Config *config);

/* Files are named by UID alone, so no user's text reaches a path. */
char *config_image_path(const Config *config, const char *uid);
char *config_disk_path(const Config *config, const char *uid);
char *config_machine_folder(const Config *config, const char *uid);
char *config_gpu_folder(const Config *config);

gboolean config_create_folders(const Config *config, GError **error);
