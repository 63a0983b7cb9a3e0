#pragma once

#include "agent/runtime/agent_state.h"
#include "disks/disk.h"
#include "vm/plan.h"

/* What a target makes of an offer; see agent/migration/source/offer.h. */

typedef enum {
    WAY_SENT,     /* By the agents. */
    WAY_MIRRORED, /* By QEMU, under the running guest. */
    WAY_SHARED,
} Way;

typedef struct {
    char *name;  /* As in the offer. */
    char *label; /* For people. */
    Way way;
    Disk disk; /* With no format, it is one of the machine's own folder. */
    gint64 bytes, used_bytes;
    gboolean is_cached, is_whole;
} WelcomeFile;

typedef struct {
    const Config *config;
    json_t *offer;
    json_t *peer;
    gboolean live;
    json_t *obstacles;
    json_t *offered; /* Checked copies of its objects, by key. */

    /* As they would be stored. The first are held until the machine has arrived. */
    json_t *parts, *companions;
    json_t *vm;
    GPtrArray *files;
    MachinePlan *plan;          /* NULL if the offer is not sound. */
    gboolean has_other_devices; /* Its domain cannot be adapted, for a reason that is told apart. */
    gboolean is_unsettled;      /* An earlier migration's domain and files may still be here. */
    gint64 free_memory_bytes;
} Welcome;

/* check.c, on the main thread. It stores nothing. */
Welcome *welcome_new(const Agent *agent, json_t *peer, json_t *offer);
void welcome_free(Welcome *welcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Welcome, welcome_free)

/* check_offer.c: fills `offered`, and returns the machine. Nothing else reads the offer's
 * objects, or trusts anything in them that is not checked there. */
json_t *welcome_vet(Welcome *welcome, GError **error);

/* check_objects.c: fills `parts`, `companions`, `vm` and `files`. */
void welcome_objects(Welcome *welcome, const Agent *agent, const json_t *offered_vm);
/* The object that the machine will find here under this name, or NULL. */
json_t *welcome_find(const Welcome *welcome, const Agent *agent, KindId kind, const char *name);

/* check_files.c. The first two write into a volume's status where its data will lie. */
void welcome_add_disk(Welcome *welcome, const Agent *agent, const json_t *offered, json_t *disk);
void welcome_add_image(Welcome *welcome, const Agent *agent, const json_t *offered, json_t *image);
void welcome_add_machine_files(Welcome *welcome);
void welcome_file_free(gpointer data);

/* check_host.c, on any other thread: adds the obstacles that libvirt and the folders show. */
void welcome_look_at_host(Welcome *welcome);
