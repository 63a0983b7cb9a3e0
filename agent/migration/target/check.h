/* The target's check of an offer; see agent/migration/source/offer.h. It yields the blockers, and
 * the objects, files and plan that the VM would have on this host. */
#pragma once

#include "agent/runtime/runtime.h"
#include "disks/disk.h"
#include "vm/plan.h"

typedef enum {
    TRANSFER_BY_AGENT, /* Sent as a file, from agent to agent. */
    TRANSFER_BY_QEMU,  /* Mirrored by QEMU while the guest runs. */
    TRANSFER_SHARED,
} TransferMethod;

typedef struct {
    char *name;  /* The key in the offer's `files`. */
    char *label; /* For messages. */
    TransferMethod method;
    Disk disk; /* Its format is NULL for a file of the VM's directory. */
    gint64 bytes, used_bytes;
    gboolean is_cached, is_complete;
} IncomingFile;

typedef struct {
    const Config *config;
    PeerOffer offer;
    Peer *peer;
    MigrationBlockerList blockers;
    GPtrArray *offered; /* Validated copies of the offer's parts, and then of its companions. */

    /* In the form in which they would be stored. `objects` are locked until the VM has arrived. */
    GPtrArray *objects, *dependencies;
    Vm *vm;
    GPtrArray *files;
    MachinePlan *plan;          /* NULL if the offer is invalid. */
    gboolean has_other_devices; /* The XML cannot be adapted; another blocker says why. */
    gboolean is_unsettled;      /* An earlier migration's domain and files may still be here. */
    gint64 free_memory_bytes;
} IncomingCheck;

/* check.c, on the main thread. Checks the offer against the store, and stores nothing. */
IncomingCheck *incoming_check_new(const HostState *host, const Peer *peer, const json_t *offer);
void incoming_check_free(IncomingCheck *check);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IncomingCheck, incoming_check_free)

/* check_offer.c: fills `offered`, and returns the offered VM. No other code reads the offer's raw
 * objects, or trusts a field that is not validated here. */
const Vm *incoming_validate(IncomingCheck *check, GError **error);

/* check_objects.c: fills `objects`, `dependencies`, `vm` and `files`. */
void incoming_check_objects(IncomingCheck *check, const HostState *host, const Vm *offered_vm);
/* Returns the object that this name will refer to once the VM is on this host, or NULL. */
const Object *incoming_check_find(const IncomingCheck *check, const Runtime *runtime, KindId kind,
                                  const char *name);

/* check_files.c: these add to `files`. For a disk or an image, they also write the location of its
 * data on this host into its status. */
void incoming_check_add_disk(IncomingCheck *check, const Runtime *runtime, const Volume *offered,
                             Volume *disk);
void incoming_check_add_image(IncomingCheck *check, const Runtime *runtime, const Volume *offered,
                              Volume *image);
void incoming_check_add_machine_files(IncomingCheck *check);
void incoming_file_free(gpointer data);

/* check_host.c, off the main thread: adds the blockers found in libvirt and the file system. */
void incoming_check_host(IncomingCheck *check);
