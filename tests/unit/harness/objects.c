#include "tests/unit/harness/objects.h"

#include <unistd.h>

#include "api/patch.h"
#include "api/status.h"

enum {
    IMAGE_BYTES = 32 << 20,
    SECTOR_BYTES = 512,
    MAX_WAIT_S = 24 * 60 * 60,
};

#define SIZE "'virtualMachineClassName':'generic', 'cpu':{'cores':1}, 'memory':{'size':'256Mi'}"

static json_t *parse(const char *json)
{
    return keep_json(test_json(json));
}

static json_t *send_create(const char *label, json_t *object)
{
    const Kind *kind = label_kind(label);
    g_autofree char *version = kind_api_version(kind, NULL);
    json_put_text(object, "apiVersion", version);
    json_put_text(object, "kind", kind->name);
    json_put_text(object, "metadata.name", strchr(label, '/') + 1);
    return api_call("POST", kind->plural, object);
}

static void assert_accepted(const json_t *response)
{
    if (json_text_is(response, "status", "Failure"))
        g_error("%s", json_text_at(response, "message"));
}

static const char *refusal(const json_t *response)
{
    g_assert_cmpstr(json_text_at(response, "status"), ==, "Failure");
    return json_text_at(response, "message");
}

void create(const char *label, const char *fields)
{
    assert_accepted(send_create(label, parse(fields)));
}

void patch(const char *label, const char *fields)
{
    assert_accepted(api_call("PATCH", label, parse(fields)));
}

void patch_spec(const char *label, const char *spec)
{
    patch(label, text("{'spec':%s}", spec));
}

void delete_object(const char *label)
{
    assert_accepted(api_call("DELETE", label, NULL));
}

void annotate(const char *label, const char *key, const char *value)
{
    patch(label, text("{'metadata':{'annotations':{'%s':%s}}}", key,
                      value ? text("'%s'", value) : "null"));
}

const char *refused_create(const char *label, const char *fields)
{
    return refusal(send_create(label, parse(fields)));
}

const char *refused_patch(const char *label, const char *fields)
{
    return refusal(api_call("PATCH", label, parse(fields)));
}

void create_with_spec(const char *label, const char *base_spec, const char *spec)
{
    json_t *object = json_pack("{s:o}", "spec", patch_merge(parse(base_spec), parse(spec)));
    assert_accepted(send_create(label, keep_json(object)));
}

void create_vm(const char *name, const char *spec)
{
    create(text("vd/%s", name), "{'spec':{'persistentVolumeClaim':{'size':'1Mi'}}}");
    create_with_spec(
        text("vm/%s", name),
        text("{" SIZE ", 'blockDeviceRefs':[{'kind':'VirtualDisk', 'name':'%s'}]}", name), spec);
}

void create_image(const char *name)
{
    static const guint8 boot_sector[SECTOR_BYTES] = { 0xeb, [SECTOR_BYTES - 2] = 0x55, 0xaa };
    const char *path = text("%s/%s.img", import_dir(), name);
    g_assert_true(g_file_set_contents(path, (const char *)boot_sector, SECTOR_BYTES, NULL));
    g_assert_cmpint(truncate(path, IMAGE_BYTES), ==, 0);
    create(text("cvi/%s", name),
           text("{'spec':{'dataSource':{'type':'HTTP', 'http':{'url':'file://%s'}}}}", path));
}

void create_class(const char *name, const char *spec)
{
    if (!get("cvi/tiny"))
        create_image("tiny");
    create_with_spec(text("class/%s", name),
                     "{'virtualMachine':{" SIZE ", 'bootloader':'BIOS'}, 'rootDisk':{'size':'64Mi',"
                     " 'image':{'kind':'ClusterVirtualImage', 'name':'tiny'}}}",
                     spec);
}

void create_instance(const char *name, const char *class_name, const char *spec)
{
    create_with_spec(text("instance/%s", name), text("{'instanceClassName':'%s'}", class_name),
                     spec);
}

void edit_class(const char *name, const char *machine)
{
    patch_spec(text("class/%s", name), text("{'virtualMachine':%s}", machine));
}

const char *operate(const char *vm, const char *type, gboolean force)
{
    static unsigned count;
    const char *label = text("vmop/operation-%u", count++);
    create(label, text("{'spec':{'virtualMachineName':'%s', 'type':'%s'%s}}", vm, type,
                       force ? ", 'force':true" : ""));
    return label;
}

static const char *format_value(const json_t *value)
{
    if (!value || json_is_string(value))
        return value ? json_string_value(value) : "";
    g_autofree char *printed = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS);
    return text("%s", g_strdelimit(printed, "\"", '\''));
}

const char *field(const char *label, const char *path)
{
    const json_t *object = get(label);
    if (!object)
        g_error("%s does not exist", label);
    return format_value(json_at(object, path));
}

const char *condition_field(const char *label, const char *type, const char *key)
{
    g_autoptr(Object) object = object_from_json(get(label));
    const Condition *condition = condition_find(object, type);
    return condition ? format_value(json_at(keep_json(typed_to_json(condition)), key)) : "";
}

const char *append_word(const char *words, const char *word)
{
    return text("%s%s%s", words, *words ? " " : "", word);
}

const char *names(const char *kind)
{
    g_autoptr(GPtrArray) objects = stored_list(kind);
    const char *words = "";
    for (guint i = 0; i < objects->len; i++)
        words = append_word(words, object_name(objects->pdata[i]));
    return words;
}

const char *running_domains(void)
{
    g_autoptr(GPtrArray) domains = fake_domains();
    const char *words = "";
    for (guint i = 0; i < domains->len; i++) {
        const FakeDomain *domain = domains->pdata[i];
        if (domain->state != DOMAIN_OFF)
            words = append_word(words, domain->name);
    }
    return words;
}

const char *event_message(const char *label, const char *reason)
{
    g_autoptr(GPtrArray) events = stored_list("event");
    for (guint i = 0; i < events->len; i++) {
        const json_t *event = keep_json(object_to_json(events->pdata[i]));
        if (json_text_is(event, "reason", reason) &&
            json_text_is(event, "involvedObject.uid", object_uid(stored(label))))
            return json_text_at(event, "message");
    }
    return NULL;
}

const char *dry_run(const char *label, const char *spec, const char *part)
{
    const json_t *response =
        api_call("PATCH", text("%s?dryRun=All", label), parse(text("{'spec':%s}", spec)));
    assert_accepted(response);
    const json_t *effects = json_at(response, "status.forecast");
    g_autoptr(GList) affected = NULL;
    size_t i;
    json_t *effect;
    json_array_foreach (effects, i, effect) {
        if (!json_text_is(effect, "kind", "VirtualMachine"))
            continue;
        test_assert_contains(json_text_at(effect, "message"), part);
        affected = g_list_insert_sorted(affected, (char *)json_text_at(effect, "name"),
                                        (GCompareFunc)strcmp);
    }
    const char *words = "";
    for (GList *name = affected; name; name = name->next)
        words = append_word(words, name->data);
    return words;
}

const char *host_label(void)
{
    return text("host/%s", names("host"));
}

const char *disk_path(const char *name)
{
    const char *label = text("vd/%s", name);
    return text("%s/disks/%s.%s", state_dir(), field(label, "metadata.uid"),
                field(label, "status.format"));
}

gint64 wait_for(const char *label, const char *path, const char *value)
{
    gint64 started_us = g_get_monotonic_time();
    while (!g_str_equal(format_value(json_at(get(label), path)), value))
        if (!pass_time_to_next_timer(started_us + MAX_WAIT_S * G_TIME_SPAN_SECOND))
            g_error("%s of %s has not become \"%s\": %s", path, label, value,
                    format_value(get(label)));
    return (g_get_monotonic_time() - started_us) / G_TIME_SPAN_SECOND;
}
