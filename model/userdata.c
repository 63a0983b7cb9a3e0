#include "model/userdata.h"

enum {
    HEAD_BYTES = 4096, /* How far into the data cloud-init looks for a MIME header. */
};

static const char *const headers[] = {
    "#cloud-config",      "#!",       "#include", "#cloud-boothook", "#part-handler",
    "## template: jinja", "\x1f\x8b",
};

GBytes *userdata_from_base64(const char *encoded)
{
    gsize length = 0;
    guchar *bytes = g_base64_decode(encoded, &length);
    return g_bytes_new_take(bytes, length);
}

char *userdata_digest(GBytes *userdata)
{
    return userdata ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, userdata)
                    : g_compute_checksum_for_string(G_CHECKSUM_SHA256, "", 0);
}

gboolean userdata_is_new(GBytes *userdata, const char *first_digest)
{
    if (!first_digest)
        return FALSE;
    g_autofree char *digest = userdata_digest(userdata);
    return !g_str_equal(first_digest, digest);
}

GBytes *userdata_from_inline(const CloudInit *cloud_init)
{
    const char *text = cloud_init->user_data, *encoded = cloud_init->user_data_base64;
    return text ? g_bytes_new(text, strlen(text)) : encoded ? userdata_from_base64(encoded) : NULL;
}

GBytes *userdata_from_secret(const Secret *secret)
{
    const char *encoded = map_get(&OR_EMPTY(secret)->data, "userData");
    /* DVP accepts this spelling too. */
    if (!encoded)
        encoded = map_get(&OR_EMPTY(secret)->data, "userdata");
    return encoded ? userdata_from_base64(encoded) : NULL;
}

static gboolean has_header(const char *head)
{
    g_autofree char *lower = g_strchug(g_ascii_strdown(head, -1));
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        if (g_str_has_prefix(lower, headers[i]))
            return TRUE;
    return strstr(lower, "mime-version:") != NULL;
}

static const char *find_warning(GBytes *userdata)
{
    gsize length;
    const char *bytes = g_bytes_get_data(userdata, &length);
    g_autofree char *head = length ? g_strndup(bytes, MIN(length, HEAD_BYTES)) : NULL;
    if (!head || has_header(head))
        return NULL;
    if (g_str_has_prefix(head, "\xef\xbb\xbf"))
        return "the user data begins with a byte order mark, so cloud-init will ignore it; save it "
               "without one";

    gsize decoded_length = 0;
    g_autofree guchar *decoded = g_base64_decode(head, &decoded_length);
    g_autofree char *decoded_head = g_strndup((const char *)decoded, decoded_length);
    if (has_header(decoded_head))
        return "the user data is base64, so cloud-init will ignore it; decode it first";
    return "the user data has no header, so cloud-init will ignore it; begin it with #cloud-config "
           "or #!";
}

void userdata_check(GBytes *userdata, const char *field, Problems *problems)
{
    const char *warning = userdata ? find_warning(userdata) : NULL;
    if (warning)
        problems_add(problems, SEVERITY_WARNING, field, "%s", warning);
    if (userdata && g_bytes_get_size(userdata) > MAX_SECRET_BYTES)
        problems_add(problems, SEVERITY_ERROR, field,
                     "is larger than 1 MiB; compress it with gzip");
}

void userdata_check_text(const char *text, const char *field, Problems *problems)
{
    g_autoptr(GBytes) userdata = text ? g_bytes_new_static(text, strlen(text)) : NULL;
    userdata_check(userdata, field, problems);
}

void userdata_check_choice(const CloudInit *cloud_init, const char *field, Problems *problems)
{
    g_autofree char *text_field = g_strconcat(field, ".userData", NULL);
    g_autofree char *encoded_field = g_strconcat(field, ".userDataBase64", NULL);
    if (!!cloud_init->user_data + !!cloud_init->user_data_base64 + !!cloud_init->secret_name > 1)
        problems_add(problems, SEVERITY_ERROR, field,
                     "takes only one of userData, userDataBase64 and secretName");

    userdata_check_text(cloud_init->user_data, text_field, problems);
    const char *encoded = cloud_init->user_data_base64;
    g_autoptr(GBytes) decoded = encoded ? userdata_from_base64(encoded) : NULL;
    userdata_check(decoded, encoded_field, problems);
}
