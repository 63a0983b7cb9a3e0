/* Tests the limits under which qemu-img runs. */
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/error.h"
#include "disks/qemu_img.h"
#include "tests/unit/test.h"

static void append_line(const char *line, gpointer text)
{
    g_string_append(text, line);
}

/* The fake qemu-img prints its memory limit and then hangs. */
TEST(qemu_img_has_memory_and_time_limits)
{
    const char *dir = test_dir();
    g_autofree char *program = g_build_filename(dir, "qemu-img", NULL);
    g_autofree char *saved_path = g_strdup(g_getenv("PATH"));
    g_assert_true(g_file_set_contents_full(program, "#!/bin/sh\nulimit -d\nexec /bin/sleep 600\n",
                                           -1, G_FILE_SET_CONTENTS_NONE, 0755, NULL));
    g_setenv("PATH", dir, TRUE);

    g_autoptr(GString) output = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    QemuImg options = { .timeout_s = 2, .read_line = append_line, .data = output };
    g_assert_false(qemu_img_run(&options, (const char *[]){ "info", NULL }, &error));
    g_setenv("PATH", saved_path, TRUE);
    g_assert_true(error_is(error, ERROR_INVALID));
    test_assert_contains(error->message, "limit of 2 s");
    g_assert_cmpstr(output->str, ==, "1048576");
}

static void kill_parent(void)
{
    pid_t parent = getppid();
    kill(parent, SIGKILL);
    while (getppid() == parent)
        sched_yield();
}

TEST(qemu_img_does_not_start_if_the_agent_dies_right_after_the_fork)
{
    const char *dir = test_dir();
    g_autofree char *program = g_build_filename(dir, "qemu-img", NULL);
    g_autofree char *trace = g_strconcat(program, ".ran", NULL);
    g_assert_true(g_file_set_contents_full(program, "#!/bin/sh\n: >\"$0.ran\"\n", -1,
                                           G_FILE_SET_CONTENTS_NONE, 0755, NULL));
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t agent = fork();
    if (agent == 0) {
        g_setenv("PATH", dir, TRUE);
        pthread_atfork(NULL, NULL, kill_parent);
        qemu_img_run(&(QemuImg){ 0 }, (const char *[]){ "create", NULL }, NULL);
        _exit(EXIT_FAILURE);
    }
    int status = 0;
    g_assert_cmpint(waitpid(agent, &status, 0), ==, agent);
    g_assert_true(WIFSIGNALED(status));
    g_assert_cmpint(wait(NULL), >, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    g_assert_false(g_file_test(trace, G_FILE_TEST_EXISTS));
}
