#include "agent/migration/protocol/identity.h"

#include <unistd.h>

#include "base/file.h"
#include "tests/unit/test.h"

TEST(qemu_trusts_nothing_that_an_interrupted_write_has_left)
{
    g_autofree char *qemu_dir = g_build_filename(test_dir(), "qemu", NULL);
    g_autofree char *partial = g_build_filename(qemu_dir, "ca-cert.pem.partial", NULL);
    Identity *identity = identity_open(test_dir(), qemu_dir, "host", NULL);
    g_assert_true(identity_trust(identity, "first peer", getgid(), NULL));
    identity_drop_trust(identity, "first peer");
    g_autofree char *longer = g_strconcat(identity->pem, "second peer\nformer peer\n", NULL);
    g_assert_true(g_file_set_contents(partial, longer, -1, NULL));

    g_assert_true(identity_trust(identity, "second peer", getgid(), NULL));
    g_autofree char *trusted = file_read_in(qemu_dir, "ca-cert.pem");
    g_assert_true(g_str_has_suffix(trusted, "second peer"));
    identity_free(identity);
}
