#include "vm/libvirt/domain.h"

#include "base/error.h"
#include "base/file.h"
#include "vm/libvirt/handle.h"
#include "vm/xml/domain.h"

static gboolean prepare_firmware(const MachinePlan *plan, GError **error)
{
    if (plan->loader && !g_file_test(plan->loader, G_FILE_TEST_EXISTS))
        return fail(error, ERROR_FAILED,
                    "the firmware %s, which this VM's NVRAM belongs to, is gone; install it "
                    "again, or start once with another bootloader to reset the NVRAM",
                    plan->loader);

    for (Bootloader other = BOOTLOADER_EFI; other <= BOOTLOADER_EFI_WITH_SECURE_BOOT; other++) {
        g_autofree char *nvram = plan_nvram_path(plan->host.dir, other);
        if (other != plan->bootloader && !file_remove(nvram, error))
            return FALSE;
    }
    return TRUE;
}

/* The persistent definition omits attached disks. It outlives the VM's claim on them, and `virsh
 * start` would still use them. */
static char *render_without_attachments(const MachinePlan *plan)
{
    MachinePlan persistent = *plan;
    g_autoptr(GArray) disks = persistent.disks = g_array_copy(plan->disks);
    for (guint i = disks->len; i-- > 0;)
        if (g_array_index(disks, PlanDisk, i).index >= PLAN_FIRST_ATTACHED_INDEX)
            g_array_remove_index(disks, i);
    return domain_xml_render(&persistent);
}

/* Discards any state saved by libvirt-guests, which would not match the definition or the disks. */
static gboolean boot(virDomain *domain, const char *definition, const char *xml)
{
    if (g_str_equal(definition, xml))
        return virDomainCreateWithFlags(domain, VIR_DOMAIN_START_FORCE_BOOT) == 0;
    if (virDomainHasManagedSaveImage(domain, 0) == 1 && virDomainManagedSaveRemove(domain, 0) != 0)
        return FALSE;
    g_autoptr(virDomain) running = virDomainCreateXML(virDomainGetConnect(domain), xml, 0);
    return running != NULL;
}

static gboolean has_bridged_nic(const MachinePlan *plan)
{
    for (guint i = 0; i < plan->nics->len; i++)
        if (g_array_index(plan->nics, PlanNic, i).bridge)
            return TRUE;
    return FALSE;
}

gboolean domain_start(virConnect *connection, const MachinePlan *plan, DomainPrepare prepare,
                      gpointer data, GError **error)
{
    g_auto(DomainHandle) handle = { 0 };
    if (!handle_lookup(connection, plan->uuid, &handle, error))
        return FALSE;
    if (handle_is_active(&handle))
        return TRUE;
    if (!prepare_firmware(plan, error) || !prepare(connection, data, error))
        return FALSE;

    /* Someone may have renamed the domain, and libvirt cannot redefine it under another name. */
    if (handle.domain && !g_str_equal(virDomainGetName(handle.domain), plan->name) &&
        !domain_undefine(connection, plan->uuid, error))
        return FALSE;

    g_autofree char *xml = domain_xml_render(plan);
    g_autofree char *definition = render_without_attachments(plan);
    g_autoptr(virDomain) domain = virDomainDefineXML(connection, definition);
    if (!domain || (handle.domain && virDomainSetAutostart(domain, FALSE) != 0))
        return fail_libvirt(error, "define the domain");
    if (has_bridged_nic(plan))
        domain_set_guest_agent_timeout(domain);
    return boot(domain, definition, xml) || fail_libvirt(error, "start the domain");
}

/* The domain may have stopped since the lookup. */
static gboolean check_stop(int result, GError **error)
{
    return result == 0 || virGetLastErrorCode() == VIR_ERR_OPERATION_INVALID ||
           fail_libvirt(error, "stop the domain");
}

gboolean domain_press_power_button(virConnect *connection, const char *uuid, GError **error)
{
    g_auto(DomainHandle) handle = { 0 };
    /* The guest agent is not used, because waiting for a hung one would use up the grace period. */
    return handle_lookup(connection, uuid, &handle, error) &&
           (!handle_is_active(&handle) ||
            check_stop(virDomainShutdownFlags(handle.domain, VIR_DOMAIN_SHUTDOWN_ACPI_POWER_BTN),
                       error));
}

gboolean domain_destroy(virConnect *connection, const char *uuid, GError **error)
{
    g_auto(DomainHandle) handle = { 0 };
    return handle_lookup(connection, uuid, &handle, error) &&
           (!handle_is_active(&handle) || check_stop(virDomainDestroy(handle.domain), error));
}

gboolean domain_resume(virConnect *connection, const char *uuid, GError **error)
{
    g_auto(DomainHandle) handle = { 0 };
    return handle_lookup(connection, uuid, &handle, error) &&
           (!handle_is_active(&handle) || virDomainResume(handle.domain) == 0 ||
            virGetLastErrorCode() == VIR_ERR_OPERATION_INVALID ||
            fail_libvirt(error, "resume the domain"));
}

gboolean domain_undefine(virConnect *connection, const char *uuid, GError **error)
{
    g_auto(DomainHandle) handle = { 0 };
    unsigned flags = VIR_DOMAIN_UNDEFINE_MANAGED_SAVE | VIR_DOMAIN_UNDEFINE_SNAPSHOTS_METADATA |
                     VIR_DOMAIN_UNDEFINE_CHECKPOINTS_METADATA | VIR_DOMAIN_UNDEFINE_KEEP_NVRAM;
    return handle_lookup(connection, uuid, &handle, error) &&
           (!handle_is_active(&handle) ||
            fail(error, ERROR_FAILED, "someone has started the domain")) &&
           (!handle.domain || virDomainUndefineFlags(handle.domain, flags) == 0 ||
            fail_libvirt(error, "undefine the domain"));
}
