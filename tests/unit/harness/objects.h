/* Small objects for the tests of harness.h, and assertions on them. JSON is written as for
 * test_json. A `label` is "KIND/NAME", and a `path` is as in base/json.h. */
#pragma once

#include "tests/unit/harness/harness.h"

/* These fail the test if the API refuses them. */
void create(const char *label, const char *fields);
void patch(const char *label, const char *fields);
void patch_spec(const char *label, const char *spec);
void delete_object(const char *label);
/* NULL removes the annotation. */
void annotate(const char *label, const char *key, const char *value);

/* Return the message of a request that the API must refuse. */
const char *refused_create(const char *label, const char *fields);
const char *refused_patch(const char *label, const char *fields);

/* This and the next three merge `spec` into a base. */
void create_with_spec(const char *label, const char *base_spec, const char *spec);
/* A VM with 1 core and 256Mi, and a blank disk of the same name. */
void create_vm(const char *name, const char *spec);
/* A DVPInstanceClass of the same size. Its root disk has 64Mi, from the 32Mi image `tiny`. */
void create_class(const char *name, const char *spec);
void create_instance(const char *name, const char *class_name, const char *spec);

void create_image(const char *name);
/* Patches the class's spec.virtualMachine. */
void edit_class(const char *name, const char *machine);
/* Creates a VirtualMachineOperation, and returns its label. */
const char *operate(const char *vm, const char *type, gboolean force);

/* These return "" for an absent value, and JSON with sorted keys for one that is no string. */
const char *field(const char *label, const char *path);
const char *condition_field(const char *label, const char *type, const char *key);
/* These join names with spaces, in order. */
const char *names(const char *kind);
const char *running_domains(void);
/* Lists the VMs that a patch of the spec would affect. Each message must contain `part`. */
const char *dry_run(const char *label, const char *spec, const char *part);
const char *append_word(const char *words, const char *word);

/* Returns the message of an Event of the object with this reason, or NULL. */
const char *event_message(const char *label, const char *reason);
const char *host_label(void);
const char *disk_path(const char *name);

/* Passes time until the field has the value. Returns the seconds that it took. */
gint64 wait_for(const char *label, const char *path, const char *value);
#define wait_for_state(label, state) wait_for(label, "status.summary.state", state)

#define assert_field(label, path, value) g_assert_cmpstr(field(label, path), ==, value)
#define assert_state(label, state) assert_field(label, "status.summary.state", state)
#define assert_message(label, part)                                                                \
    test_assert_contains(field(label, "status.summary.message"), part)
#define assert_condition(label, type, status)                                                      \
    g_assert_cmpstr(condition_field(label, type, "status"), ==, status)
#define assert_running(names) g_assert_cmpstr(running_domains(), ==, names)
#define assert_starts(name, count) g_assert_cmpuint(fake_domain(name)->starts, ==, count)
