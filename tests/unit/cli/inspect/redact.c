/* Tests the redaction of credentials in text. */
#include "cli/inspect/redact.h"
#include "tests/unit/test.h"

TEST(credentials_are_hidden_and_other_text_is_kept)
{
    static const char *const cases[][2] = {
        { "get https://me:p@ss@example.org/a.img?sig=1: refused",
          "get https://" HIDDEN "@example.org/a.img?" HIDDEN ": refused" },
        { "file:///srv/images/a.img", "file:///srv/images/a.img" },
        { "kubeadm join --token abc.def --v=2", "kubeadm join --token " HIDDEN " --v=2" },
        { "{\"password\": \"a\"}", "{\"password\": \"" HIDDEN "\"}" },
        { "Authorization: Bearer abc", "Authorization: Bearer " HIDDEN },
        { "a eyJhbGc.eyJzdWI.c2ln b", "a " HIDDEN " b" },
        { "root:$6$salt$0123456789:1", "root:" HIDDEN ":1" },
        { "a\n-----BEGIN PRIVATE KEY-----\ncut short", "a\n" HIDDEN },
        { "secret/seed has no key userData", "secret/seed has no key userData" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *safe = redact_credentials(cases[i][0]);
        g_assert_cmpstr(safe, ==, cases[i][1]);
    }
}
