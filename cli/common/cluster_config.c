#include "cli/common/cluster_config.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/manifest/text.h"
#include "cli/manifest/yaml_tree.h"

static const char *nonempty_text(const YamlNode *map, const char *key)
{
    return text_or_null(node_text(map, key));
}

/* `section` is cluster, user or context. */
static const YamlNode *find_entry(const YamlNode *root, const char *section, const char *name,
                                  GError **error)
{
    g_autofree char *plural = g_strconcat(section, "s", NULL);
    const YamlNode *list = node_get(root, plural);
    for (guint i = 0; name && list && list->type == NODE_LIST && i < list->children->len; i++) {
        const YamlNode *entry = list->children->pdata[i];
        if (g_strcmp0(nonempty_text(entry, "name"), name) == 0 && node_get(entry, section))
            return node_get(entry, section);
    }
    g_autofree char *quoted = text_quote(name ? name : "");
    fail(error, ERROR_INVALID, "%s: there is none named %s; see kubectl config view", plural,
         quoted);
    return NULL;
}

static gboolean check_supported(const YamlNode *cluster, const YamlNode *user, GError **error)
{
    static const char *const unsupported_keys[] = { "exec", "auth-provider", "username", "as" };
    for (size_t i = 0; i < G_N_ELEMENTS(unsupported_keys); i++)
        if (node_get(user, unsupported_keys[i]) &&
            !node_is_null(node_get(user, unsupported_keys[i])))
            return fail(error, ERROR_INVALID,
                        "user.%s: dvpnode does not support this authentication method; give a "
                        "client certificate, a token or a tokenFile",
                        unsupported_keys[i]);
    if (nonempty_text(cluster, "tls-server-name"))
        return fail(error, ERROR_INVALID,
                    "cluster.tls-server-name: dvpnode checks the name in cluster.server; put the "
                    "name there");
    const char *server = nonempty_text(cluster, "server");
    return (server && text_matches(server, "^https://[^/@\\s]+(/[^?#\\s]*)?$")) ||
           fail(error, ERROR_INVALID,
                "cluster.server: must be a URL such as https://10.0.0.1:6443");
}

static gboolean read_path(const YamlNode *map, const char *key, const char *dir, char **path,
                          GError **error)
{
    *path = nonempty_text(map, key) ? g_canonicalize_filename(nonempty_text(map, key), dir) : NULL;
    return !*path || access(*path, R_OK) == 0 ||
           fail_errno(error, "%s: cannot read %s", key, *path);
}

/* libcurl with GnuTLS accepts only files, so inline data goes into a memfd that is never closed. */
static gboolean read_pem(const YamlNode *map, const char *key, const char *dir, char **path,
                         GError **error)
{
    g_autofree char *data_key = g_strconcat(key, "-data", NULL);
    if (!nonempty_text(map, data_key))
        return read_path(map, key, dir, path, error);
    gsize length = 0;
    g_autofree char *pem = (char *)g_base64_decode(nonempty_text(map, data_key), &length);
    if (!g_strstr_len(pem, (gssize)length, "-----BEGIN "))
        return fail(error, ERROR_INVALID, "%s: is not PEM in base64", data_key);
    return file_create_in_memory(key, pem, length, path) >= 0 ||
           fail_errno(error, "cannot keep %s", data_key);
}

static Endpoint *read_root(const YamlNode *root, const char *dir, GError **error)
{
    if (!root || !nonempty_text(root, "current-context")) {
        fail(error, ERROR_INVALID, "current-context: is required; see kubectl config use-context");
        return NULL;
    }
    const YamlNode *context =
        find_entry(root, "context", nonempty_text(root, "current-context"), error);
    const YamlNode *cluster =
        context ? find_entry(root, "cluster", nonempty_text(context, "cluster"), error) : NULL;
    const YamlNode *user =
        cluster ? find_entry(root, "user", nonempty_text(context, "user"), error) : NULL;
    if (!user || !check_supported(cluster, user, error))
        return NULL;

    g_autoptr(Endpoint) endpoint = g_rc_box_new0(Endpoint);
    const char *server = nonempty_text(cluster, "server"),
               *insecure = nonempty_text(cluster, "insecure-skip-tls-verify");
    endpoint->address = g_strndup(server, strlen(server) - g_str_has_suffix(server, "/"));
    endpoint->token = g_strdup(nonempty_text(user, "token"));
    endpoint->proxy_url = g_strdup(nonempty_text(cluster, "proxy-url"));
    endpoint->skip_tls_verify = insecure && g_ascii_strcasecmp(insecure, "true") == 0;
    gboolean ok = read_pem(cluster, "certificate-authority", dir, &endpoint->ca_file, error) &&
                  read_pem(user, "client-certificate", dir, &endpoint->certificate_file, error) &&
                  read_pem(user, "client-key", dir, &endpoint->key_file, error) &&
                  read_path(user, "tokenFile", dir, &endpoint->token_file, error);
    return ok ? g_steal_pointer(&endpoint) : NULL;
}

Endpoint *cluster_config_read(const char *path, GError **error)
{
    g_autoptr(GString) text = manifest_text(path, error);
    if (!text)
        return NULL;
    g_autoptr(YamlTree) tree = tree_parse(text, error);
    const YamlNode *root = NULL;
    for (guint i = 0; tree && !root && i < tree->documents->len; i++)
        root = node_is_null(tree->documents->pdata[i]) ? NULL : tree->documents->pdata[i];
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *dir = g_path_get_dirname(absolute);
    Endpoint *endpoint = tree ? read_root(root, dir, error) : NULL;
    if (!endpoint)
        g_prefix_error(error, "%s:%s", path, tree ? " " : "");
    return endpoint;
}

char *cluster_config_default_path(void)
{
    if (!text_is_empty(g_getenv("KUBECONFIG")))
        return g_strdup(g_getenv("KUBECONFIG"));
    g_autofree char *path = g_build_filename(g_get_home_dir(), ".kube/config", NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : NULL;
}
