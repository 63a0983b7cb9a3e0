/* Fuzzes the manifest reader. The input is a file as given to -f. */
#include "cli/manifest/manifest.h"

#include <sys/mman.h>

#include "base/file.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(Descriptor) file = memfd_create("manifest", MFD_CLOEXEC);
    g_assert_cmpint(write(file, data, size), ==, size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    g_autoptr(Manifests) manifests = manifests_read((char *[]){ path, NULL }, NULL);
    gboolean is_valid = manifests_check(manifests);
    for (guint i = 0; is_valid && i < manifests->documents->len; i++)
        fuzz_check_revalidation(((Document *)manifests->documents->pdata[i])->json);
    return 0;
}
