#include "cloudinit/ssh_keys.h"

#include "base/error.h"
#include "base/text.h"

#define OPTION "[A-Za-z0-9-]+(?:=\"(?:[^\"\\\\]|\\\\.)*+\")?"
#define KEY_LINE                                                                                   \
    "^(?:" OPTION "(?:," OPTION ")*[ \t]+)?\?((?:ssh|ecdsa|sk)-\\S+)[ \t]+([A-Za-z0-9+/]+={0,2})"  \
    "(?:[ \t]|$)"

/* A key is a sequence of length-prefixed fields. The first field repeats the type. */
static const struct {
    const char *type;
    unsigned fields;
} key_types[] = {
    { "ssh-ed25519", 2 },
    { "ssh-rsa", 3 },
    { "ecdsa-sha2-nistp256", 3 },
    { "ecdsa-sha2-nistp384", 3 },
    { "ecdsa-sha2-nistp521", 3 },
    { "sk-ssh-ed25519@openssh.com", 3 },
    { "sk-ecdsa-sha2-nistp256@openssh.com", 4 },
};

static const struct {
    const char *pattern;
    const char *problem;
} unsupported_formats[] = {
    { "(?m)^\\s*(-{4,5} ?BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File)",
      "holds a private key, which must stay with you; give the .pub file beside it, or create one "
      "with ssh-keygen -y -f FILE" },
    { "(?m)^-{4,5} ?BEGIN [A-Z0-9 ]*PUBLIC KEY", "is not in OpenSSH's format; convert it with "
                                                 "ssh-keygen -i -f FILE, adding -m PKCS8 for PEM" },
};

static gboolean is_well_formed(const char *type, unsigned fields, const char *encoded)
{
    gsize length = 0, offset = 0;
    g_autofree guchar *key = g_base64_decode(encoded, &length);
    for (unsigned i = 0; i < fields; i++) {
        guint32 size;
        if (length - offset < sizeof size)
            return FALSE;
        memcpy(&size, key + offset, sizeof size);
        offset += sizeof size;
        size = GUINT32_FROM_BE(size);
        if (!size || size > length - offset ||
            (i == 0 && (size != strlen(type) || memcmp(key + offset, type, size) != 0)))
            return FALSE;
        offset += size;
    }
    return offset == length;
}

static const char *validate_line(const GRegex *pattern, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, line, 0, &match))
        return "is not an SSH public key; give a file such as ~/.ssh/id_ed25519.pub, which "
               "ssh-keygen makes";
    g_autofree char *type = g_match_info_fetch(match, 1), *encoded = g_match_info_fetch(match, 2);
    for (size_t i = 0; i < G_N_ELEMENTS(key_types); i++)
        if (g_str_equal(key_types[i].type, type))
            return is_well_formed(type, key_types[i].fields, encoded)
                       ? NULL
                       : "is a damaged key; copy it again, whole and on one line";
    return "is a certificate or a key of an unknown type; use an Ed25519, ECDSA or RSA key";
}

gboolean ssh_keys_read(const char *file_name, const GString *text, GPtrArray *keys, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(unsupported_formats); i++)
        if (text_matches(text->str, unsupported_formats[i].pattern))
            return fail(error, ERROR_INVALID, "%s %s", file_name, unsupported_formats[i].problem);
    if (!g_utf8_validate_len(text->str, text->len, NULL))
        return fail(error, ERROR_INVALID,
                    "%s is not UTF-8 text; give a file such as ~/.ssh/id_ed25519.pub", file_name);

    g_autoptr(GRegex) pattern = g_regex_new(KEY_LINE, G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) lines =
        g_regex_split_simple("\r\n?|\n", text_skip_bom(text->str), G_REGEX_RAW, 0);
    gboolean has_key = FALSE;
    for (unsigned i = 0; lines[i]; i++) {
        const char *line = g_strstrip(lines[i]);
        if (!*line || *line == '#')
            continue;
        const char *problem = validate_line(pattern, line);
        if (problem)
            return fail(error, ERROR_INVALID, "%s:%u: this %s", file_name, i + 1, problem);
        if (!g_ptr_array_find_with_equal_func(keys, line, g_str_equal, NULL))
            g_ptr_array_add(keys, g_strdup(line));
        has_key = TRUE;
    }
    return has_key ||
           fail(error, ERROR_INVALID, "%s holds no key; make one with ssh-keygen", file_name);
}
