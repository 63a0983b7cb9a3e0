/* dvpnode image upload: uploads a file to an image or a disk, and waits for its validation. */
#include <sys/stat.h>

#include "api/formats.h"
#include "api/quantity.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common/await.h"
#include "cli/common/targets.h"
#include "cli/output/progress_bar.h"
#include "cli/output/terminal.h"

enum {
    DRAW_INTERVAL_MS = 100,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

typedef struct {
    const char *name;
    gint64 bytes;
    gint64 started_us, drawn_us;
} UploadProgress;

/* Derives an object name from a file name: "Debian_12.qcow2.xz" gives "debian-12". */
static char *name_from_path(const char *path)
{
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *lower = g_ascii_strdown(base, -1);
    g_autoptr(GRegex) unwanted = g_regex_new(
        "(\\.(qcow2?|raw|img|vmdk|vdi|vhdx?|iso|ova|tar|tgz|gz|xz|zst|bz2))+$|[^a-z0-9.]+",
        G_REGEX_RAW, 0, NULL);
    g_autofree char *spaced = g_regex_replace_literal(unwanted, lower, -1, 0, " ", 0, NULL);
    return g_strdelimit(g_strdup(g_strstrip(spaced)), " ", '-');
}

static Volume *parse_target(const Options *options, const char *path, const char *word)
{
    const char *slash = word ? strchr(word, '/') : NULL;
    g_autofree char *alias = slash ? g_strndup(word, (gsize)(slash - word)) : NULL;
    g_autofree char *name = slash  ? g_strdup(slash + 1)
                            : word ? g_strdup(word)
                                   : name_from_path(path);
    g_autofree char *cause = format_check("name", name);
    const Kind *kind = alias ? kind_by_alias(alias, NULL)
                             : &kinds[options->namespace ? KIND_IMAGE : KIND_CLUSTER_IMAGE];
    if (!kind || !kind_takes_uploads(kind->id))
        say_usage("the kind must be cvi, vi or vd");
    else if (cause)
        say_usage("%s; give one after the file", cause);
    else if (options->sha256 && !text_matches(options->sha256, "^[0-9a-fA-F]{64}$"))
        say_usage("--sha256 takes 64 hexadecimal digits");
    else
        return as_volume(object_new(kind->id, options_namespace(options), name));
    return NULL;
}

/* Creates the object, or sets the checksum on an existing object that awaits an upload. */
static gboolean prepare_object(Client *client, const Volume *target, const char *sha256,
                               GError **error)
{
    g_autoptr(Volume) stored = as_volume(client_get_object(
        client, target->kind->id, object_namespace(target), object_name(target), NULL));
    if (stored && (!sha256 || stored->spec.data_source.type != SOURCE_TYPE_UPLOAD))
        return TRUE;

    g_autoptr(Volume) wanted = as_volume(object_copy(target));
    wanted->spec.data_source.type = SOURCE_TYPE_UPLOAD;
    text_set(&wanted->spec.data_source.upload.checksum.sha256, sha256);
    g_autoptr(json_t) patch = object_to_json(wanted);
    g_autoptr(Object) response = stored ? client_patch_object(client, stored, patch, error)
                                        : client_create_object(client, wanted, FALSE, error);
    return response != NULL;
}

static void on_sent(gint64 bytes, gpointer data)
{
    UploadProgress *progress = data;
    gint64 now_us = g_get_monotonic_time();
    if (now_us - progress->drawn_us < DRAW_INTERVAL_MS * G_TIME_SPAN_MILLISECOND)
        return;
    progress->drawn_us = now_us;
    g_autofree char *amount =
        quantity_format_roughly(bytes * 1000 / ((now_us - progress->started_us) / 1000 + 1));
    g_autofree char *speed = g_strconcat(amount, "B/s", NULL);
    progress_bar_draw(progress->name, 100 * (double)bytes / (double)MAX(progress->bytes, 1), speed);
}

static gboolean has_ended(const Object *object, gpointer explained, GError **error)
{
    if (!object)
        return !fail(error, ERROR_FAILED, "it was deleted during the upload");
    if (object->status.phase == PHASE_WAIT_FOR_USER_UPLOAD)
        return !fail(error, ERROR_FAILED, "the upload has broken off; run the command again");
    if (object->status.phase == PHASE_FAILED)
        return !fail(error, ERROR_FAILED, "%s", object->status.summary.message);
    if (object->status.summary.tip && !*(gboolean *)explained) {
        say("waiting: %s", object->status.summary.message);
        *(gboolean *)explained = TRUE;
    }
    return object->status.phase == PHASE_READY;
}

static gboolean upload(Client *client, const Options *options, const char *file_name,
                       const Volume *target, GError **error)
{
    struct stat info;
    if (stat(file_name, &info) == 0 && !S_ISREG(info.st_mode))
        return fail(error, ERROR_INVALID, "%s is not a regular file", file_name);
    g_autoptr(FILE) file = fopen(file_name, "re");
    if (!file || fstat(fileno(file), &info) != 0)
        return fail_errno(error, "cannot read %s", file_name);
    if (!prepare_object(client, target, options->sha256, error))
        return FALSE;

    g_autofree char *path = object_path(target);
    g_autofree char *url = g_strconcat(path, "/upload", NULL);
    UploadProgress progress = { object_name(target), info.st_size, g_get_monotonic_time() };
    /* The agent closes the connection when it rejects a file, and puts the reason in the status. */
    if (!client_upload(client, url, file, info.st_size, on_sent, &progress, error) &&
        error_is(*error, ERROR_UNREACHABLE))
        g_clear_error(error);
    progress_bar_clear();
    return !*error;
}

static int run_image(const Options *options)
{
    char **words = options->arguments;
    guint count = words ? g_strv_length(words) : 0;
    if (count < 2 || count > 3 || !g_str_equal(words[0], "upload"))
        return say_usage("it takes: upload FILE [NAME]");
    gint64 deadline_us = 0;
    g_autoptr(Volume) target = parse_target(options, words[1], words[2]);
    if (!target || !options_deadline(options, "1h", &deadline_us))
        return EXIT_USAGE;

    g_autoptr(Client) client = options_connect(options);
    g_autoptr(GError) error = NULL;
    g_autofree char *label = object_label(target);
    if (!upload(client, options, words[1], target, &error) ||
        !options_deadline(options, "1h", &deadline_us) ||
        !await_object(client, target, has_ended, &(gboolean){ FALSE }, deadline_us, &error))
        return say_failure(error);
    print_line("%s uploaded", label);
    return EXIT_SUCCESS;
}

const Command image_command = {
    .name = "image",
    .arguments = "upload FILE [NAME | KIND/NAME]",
    .summary =
        "Upload a disk image, and wait until it is ready.\n"
        "This creates a ClusterVirtualImage (with -n, a VirtualImage) named after the file.\n"
        "An existing image or disk whose source is Upload receives the file instead.",
    .examples = "  dvpnode image upload debian-12.qcow2.xz\n"
                "  dvpnode image upload build/disk.raw worker-os --sha256 SUM\n"
                "  dvpnode image upload data.vmdk vd/data -n team\n",
    .flags = "namespace sha256 timeout socket",
    .run = run_image,
};
