#include "disks/registry.h"
#include "tests/unit/test.h"

TEST(a_reference_gets_dockers_defaults)
{
    static const char *const cases[][4] = {
        { "debian", "docker.io", "library/debian", "latest" },
        { "debian:12", "docker.io", "library/debian", "12" },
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
