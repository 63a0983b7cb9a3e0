#include "cli/common/kubeconfig.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "cli/manifest/yaml_tree.h"

#define NAME "dvpnode-proxy"
#define OTHER_FILE_TIP "name another file with --kubeconfig"

struct Kubeconfig {
    char *path;
    int lock_fd; /* Holds a lock on the file while the proxy runs. */
};

static gboolean lists_only_ours(const YamlNode *root, const char *key)
{
    const YamlNode *list = node_get(root, key);
    return list && list->type == NODE_LIST && list->children->len == 1 &&
           g_strcmp0(node_text(list->children->pdata[0], "name"), NAME) == 0;
}

/* Compares entries rather than text, since `kubectl config` reformats the file. */
static gboolean is_ours(const char *path)
{
    g_autofree char *content = NULL;
    if (!g_file_get_contents(path, &content, NULL, NULL))
        return FALSE;
    g_autoptr(GString) text = g_string_new(content);
    g_autoptr(YamlTree) tree = tree_parse(text, NULL);
    const YamlNode *root = tree && tree->documents->len == 1 ? tree->documents->pdata[0] : NULL;
    return root && lists_only_ours(root, "clusters") && lists_only_ours(root, "users");
}

static gboolean check_replaceable(const char *path, GError **error)
{
    struct stat info;
    if (lstat(path, &info) != 0)
        return errno == ENOENT || fail_errno(error, "cannot write %s", path);
    if (!S_ISREG(info.st_mode) || info.st_size > JSON_MAX_BYTES || (info.st_size && !is_ours(path)))
        return fail(error, ERROR_ALREADY_EXISTS,
                    "%s exists, and is not a kubeconfig that only this command has "
                    "written; " OTHER_FILE_TIP,
                    path);
    g_auto(Descriptor) file = open(path, O_RDONLY | O_CLOEXEC);
    return file < 0 || flock(file, LOCK_EX | LOCK_NB) == 0 ||
           fail(error, ERROR_ALREADY_EXISTS,
                "%s belongs to a proxy that is running; use that one, or " OTHER_FILE_TIP, path);
}

/* No value needs escaping: they are a URL, base64, hexadecimal digits and a checked name. */
static char *render(const KubeconfigValues *values)
{
    g_autofree char *authority =
        g_base64_encode((const guchar *)values->certificate, strlen(values->certificate));
    return g_strdup_printf("apiVersion: v1\n"
                           "kind: Config\n"
                           "current-context: " NAME "\n"
                           "contexts:\n"
                           "- name: " NAME "\n"
                           "  context:\n"
                           "    cluster: " NAME "\n"
                           "    user: " NAME "\n"
                           "    namespace: \"%s\"\n"
                           "clusters:\n"
                           "- name: " NAME "\n"
                           "  cluster:\n"
                           "    server: %s\n"
                           "    certificate-authority-data: %s\n"
                           "users:\n"
                           "- name: " NAME "\n"
                           "  user:\n"
                           "    token: %s\n",
                           values->namespace, values->server, authority, values->token);
}

Kubeconfig *kubeconfig_write(const char *path, const KubeconfigValues *values, GError **error)
{
    if (!check_replaceable(path, error))
        return NULL;
    g_autofree char *dir = g_path_get_dirname(path);
    g_autofree char *partial = g_strconcat(path, ".XXXXXX", NULL);
    g_autofree char *text = render(values);
    int file = g_mkdir_with_parents(dir, 0700) == 0
                   ? g_mkstemp_full(partial, O_WRONLY | O_CLOEXEC, 0600)
                   : -1;
    if (file < 0 || flock(file, LOCK_EX) != 0 || dprintf(file, "%s", text) < 0 ||
        rename(partial, path) != 0) {
        fail_errno(error, "cannot write %s", path);
        if (file >= 0) {
            unlink(partial);
            close(file);
        }
        return NULL;
    }
    Kubeconfig *kubeconfig = g_new(Kubeconfig, 1);
    *kubeconfig = (Kubeconfig){ g_strdup(path), file };
    return kubeconfig;
}

void kubeconfig_remove(Kubeconfig *kubeconfig)
{
    close(kubeconfig->lock_fd);
    /* The file may have been deleted, and written again by another proxy. */
    if (check_replaceable(kubeconfig->path, NULL))
        unlink(kubeconfig->path);
    g_free(kubeconfig->path);
    g_free(kubeconfig);
}
