#include "api/protobuf.h"

#include "base/error.h"

typedef enum {
    TYPE_TEXT,
    TYPE_BYTES,
    TYPE_INTEGER,
    TYPE_BOOLEAN,
    TYPE_MESSAGE,
    TYPE_MAP, /* `fields` describes one map entry. */
} Type;

typedef struct Field {
    guint64 number;
    const char *name;
    Type type;
    gboolean repeated;
    const struct Field *fields;
} Field;

/* The field numbers come from Kubernetes' generated.proto files. Fields that the agent would
 * overwrite, such as timestamps, are omitted. */
static const Field text_entry[] = { { 1, "key" }, { 2, "value" }, { 0 } };
static const Field bytes_entry[] = { { 1, "key" }, { 2, "value", TYPE_BYTES }, { 0 } };
static const Field owner[] = {
    { 1, "kind" },
    { 3, "name" },
    { 4, "uid" },
    { 5, "apiVersion" },
    { 6, "controller", TYPE_BOOLEAN },
    { 7, "blockOwnerDeletion", TYPE_BOOLEAN },
    { 0 },
};
static const Field metadata[] = {
    { 1, "name" },
    { 2, "generateName" },
    { 3, "namespace" },
    { 5, "uid" },
    { 6, "resourceVersion" },
    { 11, "labels", TYPE_MAP, .fields = text_entry },
    { 12, "annotations", TYPE_MAP, .fields = text_entry },
    { 13, "ownerReferences", TYPE_MESSAGE, .fields = owner, .repeated = TRUE },
    { 14, "finalizers", .repeated = TRUE },
    { 0 },
};
static const Field secret[] = {
    { 1, "metadata", TYPE_MESSAGE, .fields = metadata },
    { 2, "data", TYPE_MAP, .fields = bytes_entry },
    { 3, "type" },
    { 4, "stringData", TYPE_MAP, .fields = text_entry },
    { 5, "immutable", TYPE_BOOLEAN },
    { 0 },
};
static const Field priority_class[] = {
    { 1, "metadata", TYPE_MESSAGE, .fields = metadata },
    { 2, "value", TYPE_INTEGER },
    { 3, "globalDefault", TYPE_BOOLEAN },
    { 4, "description" },
    { 5, "preemptionPolicy" },
    { 0 },
};
static const Field preconditions[] = { { 1, "uid" }, { 2, "resourceVersion" }, { 0 } };
static const Field delete_options[] = {
    { 2, "preconditions", TYPE_MESSAGE, .fields = preconditions },
    { 3, "orphanDependents", TYPE_BOOLEAN },
    { 4, "propagationPolicy" },
    { 5, "dryRun", .repeated = TRUE },
    { 0 },
};
static const Field type_meta[] = { { 1, "apiVersion" }, { 2, "kind" }, { 0 } };

static const struct {
    const char *kind;
    const Field *fields;
} messages[] = {
    { "Secret", secret },
    { "PriorityClass", priority_class },
    { "DeleteOptions", delete_options },
};

typedef struct {
    const char *data;
    gsize length;
} Bytes;

static gboolean read_varint(Bytes *input, guint64 *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && input->length; shift += 7) {
        guint8 byte = (guint8)*input->data++;
        input->length--;
        *value |= (guint64)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return TRUE;
    }
    return FALSE;
}

/* One encoded field. Kubernetes uses only two wire types: varint and length-delimited. */
typedef struct {
    guint64 number;
    guint64 integer;
    Bytes bytes; /* `data` is NULL for a varint. */
} WireField;

static gboolean read_wire_field(Bytes *input, WireField *wire)
{
    enum {
        WIRE_VARINT = 0,
        WIRE_BYTES = 2,
    };
    guint64 tag = 0, integer = 0;
    if (!read_varint(input, &tag) || !read_varint(input, &integer))
        return FALSE;
    *wire = (WireField){ tag >> 3, integer };
    if ((tag & 7) != WIRE_BYTES || integer > input->length)
        return (tag & 7) == WIRE_VARINT;
    wire->bytes = (Bytes){ input->data, integer };
    *input = (Bytes){ input->data + integer, input->length - integer };
    return TRUE;
}

static json_t *read_message(Bytes input, const Field *fields);

static json_t *read_value(const WireField *wire, const Field *field)
{
    Bytes bytes = wire->bytes;
    if (field->type == TYPE_INTEGER || field->type == TYPE_BOOLEAN) {
        if (bytes.data)
            return NULL;
        return field->type == TYPE_INTEGER ? json_integer((json_int_t)wire->integer)
                                           : json_boolean(wire->integer);
    }
    if (!bytes.data)
        return NULL;
    if (field->type == TYPE_TEXT)
        return memchr(bytes.data, '\0', bytes.length) ? NULL
                                                      : json_stringn(bytes.data, bytes.length);
    if (field->type != TYPE_BYTES)
        return read_message(bytes, field->fields);
    g_autofree char *encoded = g_base64_encode((const guchar *)bytes.data, bytes.length);
    return json_string(encoded);
}

static void add_value(json_t *message, const Field *field, json_t *value)
{
    if (field->type == TYPE_MAP) {
        const char *key = json_text_at(value, "key"), *text = json_text_at(value, "value");
        if (!json_at(message, field->name))
            json_put(message, field->name, json_object());
        json_object_set_new(json_at(message, field->name), key ? key : "",
                            json_string(text ? text : ""));
    } else if (field->repeated) {
        json_array_append(json_ensure_array(message, field->name), value);
    } else if (!json_is_string(value) || json_string_length(value)) {
        /* Go writes the empty string for a field that is not set. */
        json_put(message, field->name, json_incref(value));
    }
}

static json_t *read_message(Bytes input, const Field *fields)
{
    g_autoptr(json_t) message = json_object();
    for (WireField wire; input.length;) {
        if (!read_wire_field(&input, &wire))
            return NULL;
        const Field *field = fields;
        while (field->name && field->number != wire.number)
            field++;
        if (!field->name)
            continue;
        g_autoptr(json_t) value = read_value(&wire, field);
        if (!value)
            return NULL;
        add_value(message, field, value);
    }
    return g_steal_pointer(&message);
}

static json_t *fail_malformed(GError **error)
{
    fail(error, ERROR_BAD_REQUEST, "the body is not Kubernetes' protobuf; send application/json");
    return NULL;
}

json_t *protobuf_parse(const char *bytes, gsize length, GError **error)
{
    static const char magic[] = "k8s";
    if (length < sizeof magic || memcmp(bytes, magic, sizeof magic) != 0)
        return fail_malformed(error);
    Bytes input = { bytes + sizeof magic, length - sizeof magic };
    WireField header, content;
    if (!read_wire_field(&input, &header) || !read_wire_field(&input, &content) ||
        header.number != 1 || content.number != 2 || !content.bytes.data)
        return fail_malformed(error);

    g_autoptr(json_t) object = read_message(header.bytes, type_meta);
    for (size_t i = 0; i < G_N_ELEMENTS(messages); i++) {
        if (!json_text_is(object, "kind", messages[i].kind))
            continue;
        g_autoptr(json_t) fields = read_message(content.bytes, messages[i].fields);
        return json_object_update(object, fields) == 0 ? g_steal_pointer(&object)
                                                       : fail_malformed(error);
    }
    fail(error, ERROR_MEDIA_TYPE,
         "only a Secret or a PriorityClass may come in protobuf; send application/json");
    return NULL;
}
