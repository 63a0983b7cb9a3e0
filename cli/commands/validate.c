/* dvpnode validate: checks manifests without an agent. */
#include "cli/commands/commands.h"
#include "cli/manifest/manifest.h"
#include "cli/output/terminal.h"
#include "model/annotations.h"

static int validate(const Options *options)
{
    if (!options->files)
        return say_usage("name the manifests with -f");
    g_autoptr(Manifests) manifests = manifests_read(options->files, NULL);
    gboolean valid = !manifests->failed;
    for (guint i = 0; i < manifests->documents->len; i++) {
        Document *document = manifests->documents->pdata[i];
        annotations_check(NULL, document->json, document->problems);
        problems_tolerate_unsupported(document->problems);
        document_report(document, document->problems, SEVERITY_WARNING);
        g_autofree char *label = object_label(document->object);
        if (problems_have_severity(document->problems, SEVERITY_ERROR))
            valid = FALSE;
        else
            print_line("%s is valid", label);
    }
    return valid ? EXIT_SUCCESS : EXIT_FAILURE;
}

const Command validate_command = {
    .name = "validate",
    .summary = "Validate manifests, without the agent.\n"
               "Every error is printed with its file, line and field. References need not resolve.",
    .examples = "  dvpnode validate -f worker.yaml -f manifests/\n",
    .flags = "filename",
    .run = validate,
};
