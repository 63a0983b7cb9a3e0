#include "cli/inspect/snapshot.h"

#include "agent/recovery/backup.h"
#include "base/error.h"
#include "base/text.h"
#include "vm/libvirt/connection.h"
#include "vm/plan.h"

enum {
    /* A daemon that hangs is a reason to run this command. */
    PATIENCE_S = 5,
    PATIENCE_PER_OBJECT_MS = 5,
};

static void add_object(Evidence *evidence, json_t *object)
{
    g_ptr_array_add(evidence->objects, json_incref(object));
    g_hash_table_insert(evidence->by_key, object_key(object), object);
}

static gboolean ask_agent(Evidence *evidence, GError **error)
{
    g_autoptr(Client) client = client_new(evidence->socket);
    client_set_timeout(client, PATIENCE_S * 1000);
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
        g_autofree char *path = kind_path(kind, NULL, NULL, NULL);
        g_autoptr(GError) refusal = NULL;
        g_autoptr(json_t) list = client_get(client, path, &refusal);
        if (kind->id == KIND_SECRET && error_is(refusal, ERROR_FORBIDDEN)) {
            evidence->knows_secrets = FALSE;
        } else if (refusal) {
            g_propagate_error(error, g_steal_pointer(&refusal));
            return FALSE;
        }
        size_t i;
        json_t *item;
        json_array_foreach (json_at(list, "items"), i, item)
            add_object(evidence, item);
    }
    evidence->agent = g_steal_pointer(&client);
    return TRUE;
}

static gboolean take_row(const char *key G_GNUC_UNUSED, const char *body, gpointer evidence,
                         GError **error G_GNUC_UNUSED)
{
    g_autoptr(json_t) object = json_loads(body, 0, NULL);
    if (object_kind(object) && object_uid(object) && object_name(object))
        add_object(evidence, object);
    return TRUE;
}

Evidence *evidence_new(const Options *options, const Config *config)
{
    Evidence *evidence = g_new(Evidence, 1);
    *evidence = (Evidence){
        .config = config,
        .socket = g_strdup(options_socket(options, config->socket)),
        .objects = g_ptr_array_new_with_free_func(json_release),
        .by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .knows_secrets = TRUE,
        .domains_from_files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                    (GDestroyNotify)domain_view_free),
    };
    if (!ask_agent(evidence, &evidence->agent_error)) {
        g_hash_table_remove_all(evidence->by_key);
        g_ptr_array_set_size(evidence->objects, 0);
        g_autofree char *database = database_path(config->state_dir);
        database_peek(database, backup_expected_origin(config), take_row, evidence,
                      &evidence->objects_error);
    }
    return evidence;
}

void evidence_free(Evidence *evidence)
{
    g_free(evidence->socket);
    g_clear_pointer(&evidence->agent, client_free);
    g_clear_error(&evidence->agent_error);
    g_ptr_array_unref(evidence->objects);
    g_clear_error(&evidence->objects_error);
    g_hash_table_unref(evidence->by_key);
    g_clear_pointer(&evidence->gpu_uses, gpu_uses_free);
    g_clear_pointer(&evidence->survey, gpu_survey_free);
    g_clear_pointer(&evidence->libvirt, overview_free);
    g_clear_error(&evidence->libvirt_error);
    network_state_clear(&evidence->network);
    g_clear_error(&evidence->network_error);
    g_hash_table_unref(evidence->domains_from_files);
    g_free(evidence);
}

typedef struct {
    char *uri;
    char *network_name;
    gboolean with_hostdevs;
    GAsyncQueue *answered;
    Overview *overview;
    GError *error;
    NetworkState network;
    GError *network_error;
} Question;

static gpointer answer(gpointer data)
{
    Question *question = data;
    virConnect *connection = connection_open_to_read(question->uri, &question->error);
    if (connection) {
        network_state_read(connection, question->network_name, &question->network,
                           &question->network_error);
        question->overview = overview_read(connection, question->with_hostdevs, &question->error);
        virConnectClose(connection);
    }
    g_async_queue_push(question->answered, question);
    return NULL;
}

/* A call to libvirt has no time limit, so a thread makes it. One that hangs keeps the question. */
static void ask_libvirt(Evidence *evidence)
{
    static Question question;
    question = (Question){ g_strdup(evidence->config->libvirt_uri),
                           g_strdup(evidence->config->network_name),
                           evidence->survey && evidence->survey->any_usable, g_async_queue_new() };
    guint patience_s = PATIENCE_S + evidence->objects->len * PATIENCE_PER_OBJECT_MS / 1000;
    connection_setup();
    GThread *thread = g_thread_new("libvirt", answer, &question);
    if (!g_async_queue_timeout_pop(question.answered, (guint64)patience_s * G_USEC_PER_SEC)) {
        g_thread_unref(thread);
        fail(&evidence->libvirt_error, ERROR_EXPIRED, "libvirt has not answered in %u s",
             patience_s);
        return;
    }
    g_thread_join(thread);
    g_free(question.uri);
    g_free(question.network_name);
    g_async_queue_unref(question.answered);
    evidence->libvirt = question.overview;
    evidence->libvirt_error = question.error;
    evidence->network = question.network;
    evidence->network_error = question.network_error;
}

void evidence_survey_gpus(Evidence *evidence, gboolean always)
{
    GpuSurvey *survey = evidence->survey = gpu_survey_new(evidence->config);
    if (always || survey->any_usable)
        ask_libvirt(evidence);
    if (evidence->libvirt)
        survey->hostdevs = g_steal_pointer(&evidence->libvirt->hostdevs);
    gpu_survey_drop_own(survey, evidence->objects);
    evidence->gpu_uses = gpu_survey_uses(survey, evidence->config, evidence->objects);
}

json_t *evidence_find(const Evidence *evidence, KindId kind, const char *namespace,
                      const char *name)
{
    g_autofree char *key = name ? object_key_for(kind, namespace, name) : NULL;
    return key ? g_hash_table_lookup(evidence->by_key, key) : NULL;
}

GPtrArray *evidence_list(const Evidence *evidence, KindId kind)
{
    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; i < evidence->objects->len; i++)
        if (object_kind(evidence->objects->pdata[i])->id == kind)
            g_ptr_array_add(found, evidence->objects->pdata[i]);
    return found;
}

const DomainView *evidence_domain(const Evidence *evidence, const json_t *vm)
{
    static const DomainView undefined = { "Off" };
    const char *uuid = object_uid(vm);
    DomainView *view = g_hash_table_lookup(
        evidence->libvirt ? evidence->libvirt->domains : evidence->domains_from_files, uuid);
    if (view || evidence->libvirt)
        return view ? view : &undefined;
    g_autofree char *name = plan_domain_name(vm);
    view = domain_view_from_files(name, uuid);
    if (view)
        g_hash_table_insert(evidence->domains_from_files, g_strdup(uuid), view);
    return view;
}
