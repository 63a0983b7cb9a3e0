/* Tests the parser of WWW-Authenticate headers. */
#include "disks/image/challenge.h"
#include "tests/unit/test.h"

TEST(parameters_stay_with_their_challenge)
{
    g_autoptr(GPtrArray) challenges = challenges_new();
    challenges_parse(challenges,
                     "Negotiate abc==, Basic realm=\"a, Bearer realm=\\\"no\\\"\", NTLM,"
                     "BEARER  xrealm=\"no\", Realm = \"yes\",service=s ,scope=\"a,b c\"");
    g_assert_cmpuint(challenges->len, ==, 4);
    g_assert_cmpstr(challenges_find(challenges, "basic")->realm, ==, "a, Bearer realm=\"no\"");
    const Challenge *bearer = challenges_find(challenges, "bearer");
    g_assert_cmpstr(bearer->realm, ==, "yes");
    g_assert_cmpstr(bearer->service, ==, "s");
    g_assert_cmpstr(bearer->scope, ==, "a,b c");
}

TEST(a_malformed_header_gives_no_realm)
{
    static const char *const headers[] = {
        "", "=", ",,", "realm=\"x", "Bearer a=\"\\", "Bearer =="
    };
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
        g_autoptr(GPtrArray) challenges = challenges_new();
        challenges_parse(challenges, headers[i]);
        const Challenge *bearer = challenges_find(challenges, "bearer");
        g_assert_true(!bearer || !bearer->realm);
    }
}
