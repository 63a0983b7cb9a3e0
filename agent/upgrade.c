#include "agent/upgrade.h"

gboolean upgrade_concerns(KindId kind)
{
    return kind_is_image(kind) || kind == KIND_DISK || kind == KIND_STORAGE_CLASS;
}

/* In format 1 an image's file had the image's UID, every disk was qcow2, and every disk could grow
 * whatever its class said. */
gboolean upgrade_object(json_t *object)
{
    json_t *status = json_at(object, "status");
    KindId kind = object_kind(object)->id;
    if (kind_is_image(kind) && json_at(status, "format") && !json_at(status, "cdrom")) {
        json_put(status, "cdrom", json_false());
        json_put(
            status, "cache",
            json_pack("{s:s, s:O}", "id", object_uid(object), "format", json_at(status, "format")));
    } else if (kind == KIND_DISK && json_at(status, "capacity") && !json_at(status, "format")) {
        json_put_text(status, "format", "qcow2");
        json_put_text(status, "base.id", json_text_at(status, "base.uid"));
        json_put(status, "base.uid", NULL);
    } else if (kind == KIND_STORAGE_CLASS && !json_at(object, "parameters.format")) {
        json_put(object, "allowVolumeExpansion", json_true());
        json_put(object, "parameters",
                 json_pack("{s:s, s:s, s:s}", "format", "qcow2", "provisioning", "thin", "shared",
                           "false"));
    } else {
        return FALSE;
    }
    return TRUE;
}
