#include "vm/migration/phases.h"

#include <dlfcn.h>

#include "base/error.h"
#include "base/text.h"

/* libvirt exports these functions under a symbol version that changes with each release, so they
 * are looked up by name. Their signatures follow its wire protocol, which cannot change. */
typedef char *Begin(virDomain *, virTypedParameter *, int, char **, int *, unsigned);
typedef int Prepare(virConnect *, virTypedParameter *, int, const char *, int, char **, int *,
                    char **, unsigned);
typedef int Perform(virDomain *, const char *, virTypedParameter *, int, const char *, int, char **,
                    int *, unsigned);
typedef virDomain *Finish(virConnect *, virTypedParameter *, int, const char *, int, char **, int *,
                          unsigned, int);
typedef int Confirm(virDomain *, virTypedParameter *, int, const char *, int, unsigned, int);

static void *find_phase(const char *phase, GError **error)
{
    g_autofree char *name = g_strconcat("virDomainMigrate", phase, "3Params", NULL);
    void *function = dlsym(RTLD_DEFAULT, name);
    if (!function)
        fail(error, ERROR_INVALID, "this libvirt lacks %s; move the VM while it is off", name);
    return function;
}

void phase_params_add(PhaseParams *params, const char *name, const char *text)
{
    virTypedParamsAddString(&params->values, &params->count, &params->capacity, name, text);
}

PhaseParams phase_params_new(xmlDoc *xml, GStrv copied_serials, gboolean forced)
{
    PhaseParams params = { VIR_MIGRATE_LIVE | VIR_MIGRATE_TLS };
    if (forced)
        params.flags |= VIR_MIGRATE_AUTO_CONVERGE;
    /* VIR_MIGRATE_NON_SHARED_SYNCHRONOUS_WRITES is unsafe in QEMU 7.2 to at least 10.0. If such a
     * mirror is cancelled or fails, guest writes in flight corrupt the source QEMU's heap. */
    if (*copied_serials)
        params.flags |= VIR_MIGRATE_NON_SHARED_INC;

    g_auto(GStrv) serials = xml_query_all(xml, "/domain/devices/disk[not(readonly)]/serial");
    g_auto(GStrv) targets =
        xml_query_all(xml, "/domain/devices/disk[not(readonly)][serial]/target/@dev");
    for (size_t i = 0; serials[i] && targets[i]; i++) {
        if (g_strv_contains((const char *const *)copied_serials, serials[i]))
            phase_params_add(&params, VIR_MIGRATE_PARAM_MIGRATE_DISKS, targets[i]);
        else
            /* libvirt detects only some shared file systems. The agents have probed this one. */
            params.flags |= VIR_MIGRATE_UNSAFE;
    }
    return params;
}

void phase_params_clear(PhaseParams *params)
{
    virTypedParamsFree(params->values, params->count);
    *params = (PhaseParams){ 0 };
}

static int cookie_length(const char *cookie)
{
    return cookie ? (int)strlen(cookie) + 1 : 0;
}

static void replace_cookie(char **cookie, char *new_cookie, int length)
{
    g_free(*cookie);
    *cookie = new_cookie ? g_strndup(new_cookie, (gsize)length) : NULL;
    free(new_cookie);
}

char *phase_begin(virDomain *domain, const PhaseParams *params, char **cookie, GError **error)
{
    Begin *begin = find_phase("Begin", error);
    char *new_cookie = NULL;
    int length = 0;
    char *xml =
        begin ? begin(domain, params->values, params->count, &new_cookie, &length, params->flags)
              : NULL;
    if (begin && !xml)
        fail_libvirt(error, "begin the migration");
    replace_cookie(cookie, new_cookie, length);
    return xml;
}

int phase_prepare(virConnect *connection, const PhaseParams *params, char **cookie, GError **error)
{
    Prepare *prepare = find_phase("Prepare", error);
    g_autofree char *uri = NULL;
    char *new_cookie = NULL;
    int length = 0;
    if (!prepare)
        return 0;
    if (prepare(connection, params->values, params->count, *cookie, cookie_length(*cookie),
                &new_cookie, &length, &uri, params->flags) != 0)
        return fail_libvirt(error, "start QEMU for the VM");
    replace_cookie(cookie, new_cookie, length);
    int port = (int)text_number_after(uri ? strrchr(uri, ':') : NULL, ":");
    return port ? port : fail(error, ERROR_FAILED, "libvirt has named no port for the migration");
}

gboolean phase_perform(virDomain *domain, const PhaseParams *params, char **cookie, GError **error)
{
    Perform *perform = find_phase("Perform", error);
    char *new_cookie = NULL;
    int length = 0;
    if (!perform)
        return FALSE;
    if (perform(domain, NULL, params->values, params->count, *cookie, cookie_length(*cookie),
                &new_cookie, &length, params->flags) != 0)
        return fail_libvirt(error, "send the VM");
    replace_cookie(cookie, new_cookie, length);
    return TRUE;
}

virDomain *phase_finish(virConnect *connection, const PhaseParams *params, char **cookie,
                        GError **error)
{
    Finish *finish = find_phase("Finish", error);
    char *new_cookie = NULL;
    int length = 0;
    virDomain *domain =
        finish ? finish(connection, params->values, params->count, *cookie, cookie_length(*cookie),
                        &new_cookie, &length, params->flags, FALSE)
               : NULL;
    if (finish && !domain)
        fail_libvirt(error, "receive the VM");
    replace_cookie(cookie, new_cookie, length);
    return domain;
}

gboolean phase_confirm(virDomain *domain, const PhaseParams *params, GError **error)
{
    Confirm *confirm = find_phase("Confirm", error);
    return confirm &&
           (confirm(domain, params->values, params->count, NULL, 0, params->flags, FALSE) == 0 ||
            fail_libvirt(error, "end the migration"));
}
