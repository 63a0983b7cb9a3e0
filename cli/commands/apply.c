/* dvpnode apply: validates manifests, then creates or updates their objects. */
#include "api/patch.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common/targets.h"
#include "cli/manifest/apply_order.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "client/objects.h"
#include "model/sizing.h"

typedef struct {
    const char *verb;
    json_t *object;
} Outcome;

static gboolean send_document(Client *client, const ApplyOrder *order, const Document *document,
                              gboolean dry_run, Problems *problems, Outcome *outcome,
                              GError **error)
{
    const Object *object = document->object;
    g_autofree char *path = object_path(object);
    g_autoptr(GError) get_error = NULL;
    g_autoptr(json_t) stored = object_name(object) ? client_get(client, path, &get_error) : NULL;
    if (get_error && !error_is(get_error, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&get_error));
        return FALSE;
    }
    if (json_at(stored, "metadata.deletionTimestamp"))
        problems_add(problems, SEVERITY_WARNING, "metadata.name",
                     "the object is being deleted; apply it again once it is gone");

    g_autoptr(json_t) wanted = apply_order_wanted_object(order, document, stored);
    g_autoptr(json_t) body = stored ? patch_between(stored, wanted) : json_incref(wanted);
    if (!stored && object_name(object))
        *strrchr(path, '/') = '\0';
    g_autofree char *url = g_strconcat(path, dry_run ? "?dryRun=All" : "", NULL);
    outcome->verb = !stored ? "created" : json_object_size(body) ? "configured" : "unchanged";
    if (dry_run)
        apply_order_assume_class(order, document, body);
    outcome->object = client_call(client, stored ? "PATCH" : "POST", url, body, problems, error);
    if (outcome->object)
        apply_order_trim_effects(order, outcome->object);
    return outcome->object != NULL;
}

static void report_failure(const Document *document, const Problems *problems, const GError *error)
{
    if (problems_have_severity(problems, SEVERITY_ERROR))
        document_report(document, problems, SEVERITY_ERROR);
    else if (error_is(error, ERROR_UNREACHABLE) || error_is(error, ERROR_FORBIDDEN))
        say_failure(error);
    else
        say("%s:%u: %s", document->file, document->node->line, error->message);
}

/* Checks a VM or an instance class against the sizing policy of its VirtualMachineClass. */
static gboolean check_size(Client *client, const Manifests *manifests, const Document *document)
{
    const char *name = sizing_class_name(document->object);
    const Document *class_document = manifests_find(manifests, KIND_VM_CLASS, name);
    g_autoptr(Object) vm_class = class_document
                                     ? object_ref(class_document->object)
                                     : client_get_object(client, KIND_VM_CLASS, NULL, name, NULL);

    g_autoptr(Problems) problems = problems_new();
    sizing_check(document->object, as_vm_class(vm_class), SEVERITY_ERROR, problems);
    document_report(document, problems, SEVERITY_ERROR);
    return !problems->items->len;
}

/* Checks a group, instance or VM against its class in the manifests. The agent would check it
 * against the stored class instead. */
static gboolean check_with_class(Client *client, const Manifests *manifests,
                                 const Document *document, const Document *class)
{
    document_report(document, document->problems, SEVERITY_UNSUPPORTED);
    gboolean is_available = !problems_have_severity(document->problems, SEVERITY_UNSUPPORTED);
    if (object_kind(document->object)->id == KIND_VM)
        return check_size(client, manifests, document) && is_available;

    document_report(class, class->problems, SEVERITY_UNSUPPORTED);
    if (check_size(client, manifests, class) &&
        !problems_have_severity(class->problems, SEVERITY_UNSUPPORTED))
        return is_available;
    say("%s:%u: %s: the class %s cannot be used, for that reason", document->file,
        node_line_of(document->node, document_class_field(document)),
        document_class_field(document), object_name(class->object));
    return FALSE;
}

/* Drops the errors that the agent reported against the stored class. Returns TRUE if there were
 * errors and all of them were dropped. */
static gboolean drop_stored_class_errors(const Document *document, Problems *problems)
{
    gboolean is_vm = object_kind(document->object)->id == KIND_VM;
    unsigned errors = 0, dropped = 0;
    for (guint i = problems->items->len; i-- > 0;) {
        const Problem *problem = problems->items->pdata[i];
        if (problem->severity == SEVERITY_WARNING)
            continue;
        errors++;
        if (is_vm ? text_matches(problem->field, "^spec\\.(cpu|memory|virtualMachineClassName)")
                  : g_str_equal(problem->field, document_class_field(document))) {
            g_ptr_array_remove_index(problems->items, i);
            dropped++;
        }
    }
    return errors && errors == dropped;
}

static gboolean check_duplicates(const Manifests *manifests)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    gboolean consistent = TRUE;
    for (guint i = 0; i < manifests->documents->len; i++) {
        Document *document = manifests->documents->pdata[i];
        char *key = object_key(document->object);
        const Document *other =
            object_name(document->object) ? g_hash_table_lookup(seen, key) : NULL;
        g_hash_table_insert(seen, key, document);
        if (!other || json_same(other->json, document->json))
            continue;
        say("%s:%u: metadata.name: %s is defined differently at %s:%u; remove one", document->file,
            node_line_of(document->node, "metadata.name"), object_name(document->object),
            other->file, other->node->line);
        consistent = FALSE;
    }
    return consistent;
}

/* Submits every object as a dry run first, so that one error does not cause a partial apply. */
static gboolean dry_run_all(Client *client, const ApplyOrder *order)
{
    const Manifests *manifests = order->manifests;
    gboolean accepted = TRUE;
    for (guint i = 0; i < manifests->documents->len; i++) {
        const Document *document = manifests->documents->pdata[i];
        const Document *class = document_find_class(manifests, document);
        g_autoptr(Problems) problems = problems_new();
        g_autoptr(GError) error = NULL;
        Outcome outcome = { 0 };
        if (class && !check_with_class(client, manifests, document, class)) {
            accepted = FALSE;
            continue;
        }
        send_document(client, order, document, TRUE, problems, &outcome, &error);
        if (class && drop_stored_class_errors(document, problems))
            g_clear_error(&error);
        if (error)
            report_failure(document, problems, error);
        json_decref(outcome.object);
        accepted &= !error;
        if (error_is(error, ERROR_UNREACHABLE) || error_is(error, ERROR_FORBIDDEN))
            break;
    }
    return accepted;
}

/* The agent repeats a warning about the host for every VM; print it only once. */
static void report_warnings(const Document *document, Problems *problems, gboolean *host_reported)
{
    for (guint i = problems->items->len; i-- > 0;) {
        const Problem *problem = problems->items->pdata[i];
        if (!g_str_equal(problem->field, "host"))
            continue;
        if (!*host_reported)
            say("warning: %s", problem->message);
        *host_reported = TRUE;
        g_ptr_array_remove_index(problems->items, i);
    }
    document_report(document, problems, SEVERITY_WARNING);
}

static gboolean send_all(Client *client, const Options *options, ApplyOrder *order, json_t *results)
{
    const Manifests *manifests = order->manifests;
    gboolean host_reported = FALSE;
    g_autoptr(GError) pause_error = NULL;
    if (!options->dry_run && !apply_order_pause(order, client, &pause_error)) {
        say_failure(pause_error);
        return FALSE;
    }
    for (guint i = 0; i < manifests->documents->len; i++) {
        const Document *document = manifests->documents->pdata[i];
        g_autoptr(Problems) problems = problems_new();
        g_autoptr(GError) error = NULL;
        Outcome outcome = { 0 };
        if (!send_document(client, order, document, options->dry_run, problems, &outcome, &error)) {
            report_failure(document, problems, error);
            return FALSE;
        }
        apply_order_mark_sent(order, document);
        report_warnings(document, problems, &host_reported);
        g_autofree char *label = unstructured_label(outcome.object);
        if (!options->output) {
            print_line("%s %s%s", label, outcome.verb, options->dry_run ? " (dry run)" : "");
            output_print_effects(outcome.object);
        }
        json_array_append_new(results, outcome.object);
    }
    return TRUE;
}

static int apply(const Options *options)
{
    Output output = OUTPUT_TABLE;
    if (!options->files)
        return say_usage("name the manifests with -f");
    if (!output_parse(options->output, &output))
        return EXIT_USAGE;
    g_autoptr(Manifests) manifests = manifests_read(options->files, options->namespace);
    g_autoptr(Client) client = options_connect(options);
    gboolean is_valid = manifests_check(manifests) && check_duplicates(manifests);
    g_auto(ApplyOrder) order = is_valid ? apply_order_read(client, manifests) : (ApplyOrder){ 0 };
    if (!is_valid || !dry_run_all(client, &order) || !manifests->documents->len) {
        say("Nothing was applied.");
        return EXIT_FAILURE;
    }

    apply_order_sort(manifests);
    g_autoptr(json_t) results = json_array();
    gboolean sent = send_all(client, options, &order, results);
    apply_order_report_paused(&order);
    if (options->output)
        output_print(output, results, manifests->documents->len == 1, FALSE);
    return sent ? EXIT_SUCCESS : EXIT_FAILURE;
}

const Command apply_command = {
    .name = "apply",
    .summary = "Create or update the objects in manifests.\n"
               "All objects are validated first, and none is applied if any is rejected.\n"
               "The output lists the VMs that restart and the disks that grow, are detached or\n"
               "are deleted. --dry-run shows that list, and changes nothing.",
    .examples = "  dvpnode apply -f worker-class.yaml -f worker-1.yaml\n"
                "  dvpnode apply -f - < cluster.yaml\n",
    .flags = "filename namespace dry-run output socket",
    .run = apply,
};
