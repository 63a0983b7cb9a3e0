/* Writes the support archive. It includes only data that is known to be safe, since no search for
 * secrets finds them all. */
#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <systemd/sd-journal.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/inspect/inspect.h"
#include "cli/inspect/logs.h"
#include "cli/inspect/redact.h"
#include "vm/plan.h"

#define README                                                                                     \
    "Created by dvpnode inspect --bundle.\n\n"                                                     \
    "Left out: the values of Secrets, user data, certificates, annotations, the credentials,\n"    \
    "queries and directories of web URLs, the configuration's comments and proxy, QEMU's\n"        \
    "command line, free text in domain XML, other people's domains, and all of a serial log but\n" \
    "the firmware's lines. To share a guest's output, read `dvpnode logs NAME` and attach it.\n\n" \
    "Left in: names, labels, addresses, paths and the host's hardware.\n"

enum {
    JOURNAL_ENTRIES = 5000,
    FIRMWARE_LINES = 200,
};

typedef struct archive Archive;
typedef struct archive_entry Entry;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_write_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entry, archive_entry_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sd_journal, sd_journal_close)

/* `files` maps file names to contents. */
static void add_text(json_t *files, const char *name, const char *text)
{
    g_autofree char *valid = text_is_empty(text) ? NULL : g_utf8_make_valid(text, -1);
    g_autofree char *safe = valid ? redact_credentials(valid) : NULL;
    if (safe)
        json_object_set_new(files, name, json_string(safe));
}

/* Takes ownership of `value`. */
static void add_json(json_t *files, const char *name, json_t *value)
{
    redact_texts(value, redact_credentials);
    g_autofree char *text = json_dumps(value, JSON_INDENT(2));
    json_object_set_new(files, name, json_sprintf("%s\n", text));
    json_decref(value);
}

static void add_objects(json_t *files, const Snapshot *snapshot)
{
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
        g_autoptr(GPtrArray) objects = inspect_snapshot_list(snapshot, kind->id);
        g_autofree char *name = g_strconcat("objects/", kind->plural, ".json", NULL);
        g_autoptr(json_t) items = json_array();
        for (guint i = 0; i < objects->len; i++) {
            json_array_append_new(items, object_to_json(objects->pdata[i]));
            redact_object_fully(json_array_get(items, i));
        }
        if (objects->len)
            add_json(files, name, json_pack("{s:O}", "items", items));
    }
}

/* Removes the elements into which someone may have put arbitrary text with virsh. */
static void drop_free_text(xmlNode *parent)
{
    for (xmlNode *node = parent->children, *next; node; node = next) {
        next = node->next;
        if (node->ns || node->type == XML_COMMENT_NODE ||
            (node->type == XML_ELEMENT_NODE &&
             text_matches((const char *)node->name,
                          "^(metadata|title|description|sysinfo|cmdline|init.*|graphics|auth|"
                          "encryption|cookies|privateData|launchSecurity)$"))) {
            xmlUnlinkNode(node);
            xmlFreeNode(node);
        } else {
            drop_free_text(node);
        }
    }
}

static char *print_domain(const Snapshot *snapshot, const Vm *vm)
{
    const DomainView *domain = inspect_snapshot_domain(snapshot, vm);
    if (!domain || !domain->xml)
        return NULL;
    g_autoptr(xmlDoc) copy = xmlCopyDoc(domain->xml, 1);
    drop_free_text(xmlDocGetRootElement(copy));
    return xml_print(copy);
}

static char *read_firmware_lines(const Snapshot *snapshot, const Vm *vm)
{
    g_autoptr(GString) log = logs_read_serial(snapshot, vm, NULL);
    g_autofree char *text = log ? logs_sanitize(log->str, log->len) : g_strdup("");
    g_autoptr(TextList) lines = logs_last_lines(text, FIRMWARE_LINES);
    GString *kept = g_string_new(NULL);
    list_foreach (line, lines)
        if (text_matches(*line,
                         "^BdsDxe: ((loading|starting|failed to \\w+) Boot[0-9A-F]{4} \"|No boot)"))
            g_string_append_printf(kept, "%s\n", *line);
    return g_string_free(kept, FALSE);
}

static void add_machine(json_t *files, const Snapshot *snapshot, const Vm *vm)
{
    g_autofree char *domain = plan_domain_name(vm);
    g_autofree char *report_name = g_strconcat("machines/", domain, "/inspect.json", NULL);
    g_autoptr(ObjectReport) report = inspect_object_report(snapshot, vm);
    typed_clear(&report->logs);
    add_json(files, report_name, inspect_object_json(report));

    g_autoptr(GString) qemu = logs_read_qemu(vm, NULL);
    struct {
        const char *name;
        char *text;
    } members[] = {
        { "domain.xml", print_domain(snapshot, vm) },
        { "firmware.log", read_firmware_lines(snapshot, vm) },
        { "qemu.log", qemu ? redact_log(qemu->str, snapshot->objects) : NULL },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        g_autofree char *name = g_build_filename("machines", domain, members[i].name, NULL);
        add_text(files, name, members[i].text);
        g_free(members[i].text);
    }
}

static void add_configuration(json_t *files, const Config *config)
{
    const char *path = config_named_path(config->path);
    g_autofree char *text = NULL;
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!g_file_get_contents(text_is_empty(path) ? DEFAULT_CONFIG : path, &text, NULL, NULL) ||
        !g_key_file_load_from_data(file, text_skip_bom(text), (gsize)-1, G_KEY_FILE_NONE, NULL))
        return;
    if (g_key_file_has_key(file, "images", "proxy", NULL))
        g_key_file_set_value(file, "images", "proxy", HIDDEN);
    g_autofree char *settings = g_key_file_to_data(file, NULL, NULL);
    add_text(files, "dvpnode.conf", settings);
}

static void add_journal(json_t *files)
{
    g_autoptr(sd_journal) journal = NULL;
    if (sd_journal_open(&journal, SD_JOURNAL_LOCAL_ONLY) < 0 ||
        sd_journal_add_match(journal, "_SYSTEMD_UNIT=dvpnode.service", 0) < 0 ||
        sd_journal_seek_tail(journal) < 0 ||
        sd_journal_previous_skip(journal, JOURNAL_ENTRIES) <= 0)
        return;
    g_autoptr(GString) log = g_string_new(NULL);
    do {
        const void *field = NULL;
        size_t length = 0, skipped = strlen("MESSAGE=");
        uint64_t time_us = 0;
        if (sd_journal_get_data(journal, "MESSAGE", &field, &length) < 0 ||
            sd_journal_get_realtime_usec(journal, &time_us) < 0)
            continue;
        g_autofree char *time = clock_format((gint64)(time_us / G_USEC_PER_SEC));
        g_string_append_printf(log, "%s %.*s\n", time, (int)(length - skipped),
                               (const char *)field + skipped);
    } while (sd_journal_next(journal) > 0);
    add_text(files, "journal.log", log->str);
}

static json_t *collect(const Snapshot *snapshot)
{
    static const char *const kernel_files[] = { "version", "meminfo", "modules" };
    json_t *files = json_pack("{s:s}", "README", README);
    g_autoptr(HostReport) host = inspect_host_report(snapshot);
    add_json(files, "host.json", inspect_host_json(host));
    if (!snapshot->objects_error) {
        g_autoptr(StorageReport) storage =
            inspect_storage_report(snapshot->config, snapshot->objects);
        add_json(files, "storage.json", typed_to_json(storage));
    }
    /* An invalid line may be a misspelt proxy setting, whose password would not be hidden. */
    if (!snapshot->config_error)
        add_configuration(files, snapshot->config);
    add_journal(files);
    for (size_t i = 0; i < G_N_ELEMENTS(kernel_files); i++) {
        g_autofree char *name = g_strconcat("proc/", kernel_files[i], NULL);
        g_autofree char *text = file_read_in("/", name);
        add_text(files, name, text);
    }
    add_objects(files, snapshot);
    g_autoptr(GPtrArray) machines = inspect_snapshot_list(snapshot, KIND_VM);
    for (guint i = 0; i < machines->len; i++)
        add_machine(files, snapshot, machines->pdata[i]);
    return files;
}

static gboolean write_member(Archive *archive, const char *name, const json_t *text)
{
    g_autofree char *path = g_strconcat("dvpnode-bundle/", name, NULL);
    g_autoptr(Entry) entry = archive_entry_new();
    archive_entry_set_pathname(entry, path);
    archive_entry_set_mode(entry, S_IFREG | 0644);
    archive_entry_set_mtime(entry, clock_now_s(), 0);
    archive_entry_set_size(entry, (la_int64_t)json_string_length(text));
    return archive_write_header(archive, entry) == ARCHIVE_OK &&
           archive_write_data(archive, json_string_value(text), json_string_length(text)) >= 0;
}

static gboolean write_archive(int fd, json_t *files, GError **error)
{
    g_autoptr(Archive) archive = archive_write_new();
    archive_write_set_format_pax_restricted(archive);
    archive_write_add_filter_gzip(archive);
    gboolean written = archive_write_open_fd(archive, fd) == ARCHIVE_OK;
    const char *name;
    json_t *text;
    json_object_foreach (files, name, text)
        written = written && write_member(archive, name, text);
    return (written && archive_write_close(archive) == ARCHIVE_OK) ||
           fail(error, ERROR_FAILED, "%s", g_strerror(archive_errno(archive)));
}

json_t *inspect_write_bundle(const Snapshot *snapshot, const char *path, GError **error)
{
    g_autoptr(json_t) files = collect(snapshot);
    g_auto(Descriptor) fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) {
        fail_errno(error, "--bundle takes the name of a new file, and %s cannot be created", path);
        return NULL;
    }
    if (!write_archive(fd, files, error)) {
        g_prefix_error(error, "cannot write %s: ", path);
        unlink(path);
        return NULL;
    }
    json_t *names = json_array(), *text;
    const char *name;
    json_object_foreach (files, name, text)
        json_array_append_new(names, json_string(name));
    return names;
}
