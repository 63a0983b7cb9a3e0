/* Tests the parsing of image references, and the choice of a registry login. */
#include "disks/image/reference.h"
#include "tests/unit/test.h"

TEST(a_reference_gets_dockers_defaults)
{
    static const char *const cases[][4] = {
        { "debian", "docker.io", "library/debian", "latest" },
        { "debian:12", "docker.io", "library/debian", "12" },
        { "index.docker.io/debian", "docker.io", "library/debian", "latest" },
        { "team/os", "docker.io", "team/os", "latest" },
        { "localhost/os", "localhost", "os", "latest" },
        { "registry:5000/a/b:1.2", "registry:5000", "a/b", "1.2" },
        { "r.example/os:1@sha256:ab", "r.example", "os", "sha256:ab" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(ImageReference) reference = image_reference_parse(cases[i][0]);
        g_assert_cmpstr(reference.host, ==, cases[i][1]);
        g_assert_cmpstr(reference.repository, ==, cases[i][2]);
        g_assert_cmpstr(reference.version, ==, cases[i][3]);
    }
}

static size_t match(const char *image, const char *key)
{
    g_auto(ImageReference) reference = image_reference_parse(image);
    return image_reference_match(&reference, key);
}

TEST(a_login_matches_only_its_host_port_and_path)
{
    static const char *const matching[] = { "r.example",       "https://R.example/v1/",
                                            "r.example:443",   "*.example",
                                            "r.example/team/", "r.example/v2/team" };
    static const char *const foreign[] = {
        "r.example:5000", "example", "*", "r.example.org", "r.example/te", "r.example/team/os/x"
    };
    for (size_t i = 0; i < G_N_ELEMENTS(matching); i++)
        g_assert_cmpuint(match("r.example/team/os", matching[i]), >, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(foreign); i++)
        g_assert_cmpuint(match("r.example/team/os", foreign[i]), ==, 0);
    g_assert_cmpuint(match("debian", "https://index.docker.io/v1/"), >, 0);
}

TEST(the_most_specific_login_ranks_highest)
{
    static const char *const keys[] = { "*.example", "r.example", "r.example/a", "r.example/a/b" };
    for (size_t i = 1; i < G_N_ELEMENTS(keys); i++)
        g_assert_cmpuint(match("r.example/a/b", keys[i]), >, match("r.example/a/b", keys[i - 1]));
}
