#pragma once

#include "agent/runtime/agent_state.h"
#include "disks/disk.h"
#include "vm/plan.h"

/* What a target makes of an offer; see agent/migration/source/offer.h. */

typedef enum {
    TRANSFER_BY_AGENT, /* By the agents. */
    TRANSFER_BY_QEMU,  /* By QEMU, under the running guest. */
    TRANSFER_SHARED,
} TransferMethod;

typedef struct {
    char *name;  /* As in the offer. */
    char *label; /* For people. */
    TransferMethod method;
    Disk disk; /* With no format, it is one of the machine's own folder. */
    gint64 bytes, used_bytes;
    gboolean is_cached, is_whole;
} IncomingFile;

typedef struct {
    const Config *config;
    json_t *offer;
    json_t *peer;
    gboolean live;
    json_t *blockers;
    json_t *offered; /* Checked copies of its objects, by key. */

    /* As they would be stored. The first are held until the machine has arrived. */
    json_t *objects, *dependencies;
    json_t *vm;
    GPtrArray *files;
    MachinePlan *plan;          /* NULL if the offer is not sound. */
    gboolean has_other_devices; /* Its domain cannot be adapted, for a reason that is told apart. */
    gboolean is_unsettled;      /* An earlier migration's domain and files may still be here. */
    gint64 free_memory_bytes;
} IncomingCheck;

/* check.c, on the main thread. It stores nothing. */
IncomingCheck *incoming_check_new(const Agent *agent, json_t *peer, json_t *offer);
void incoming_check_free(IncomingCheck *check);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IncomingCheck, incoming_check_free)

/* check_offer.c: fills `offered`, and returns the machine. Nothing else reads the offer's
 * objects, or trusts anything in them that is not checked there. */
json_t *incoming_validate(IncomingCheck *check, GError **error);

/* check_objects.c: fills `parts`, `dependencies`, `vm` and `files`. */
void incoming_check_objects(IncomingCheck *check, const Agent *agent, const json_t *offered_vm);
/* The object that the machine will find here under this name, or NULL. */
json_t *incoming_check_find(const IncomingCheck *check, const Agent *agent, KindId kind,
                            const char *name);

/* check_files.c. The first two write into a volume's status where its data will lie. */
void incoming_check_add_disk(IncomingCheck *check, const Agent *agent, const json_t *offered,
                             json_t *disk);
void incoming_check_add_image(IncomingCheck *check, const Agent *agent, const json_t *offered,
                              json_t *image);
void incoming_check_add_machine_files(IncomingCheck *check);
void incoming_file_free(gpointer data);

/* check_host.c, on any other thread: adds the obstacles that libvirt and the folders show. */
void incoming_check_host(IncomingCheck *check);
