/* A libcheck test that explores a small client. One version of the client has no deadline on its
 * second read, which the explorer finds. The other passes. */
#include <check.h>
#include <rouse.h>

#include <stdio.h>
#include <string.h>

/* The code under test. It knows nothing of the simulation. */

static int get_greeting(const char *address, char greeting[11], bool times_all_of_it) {
    rouse_stream *stream = NULL;
    rouse_scope *scope;
    int status = rouse_scope_open(&scope, rouse_after(ROUSE_SEC(5)), NULL);
    if (!status) status = rouse_tcp_connect(&stream, address);
    if (!status) status = rouse_wait_readable(stream);
    if (!status && times_all_of_it) status = rouse_read_exactly(stream, greeting, 11);
    status = rouse_scope_close(scope, status);
    if (!status && !times_all_of_it) status = rouse_read_exactly(stream, greeting, 11);
    rouse_close(stream);
    return status;
}

/* The test. */

static int greet(rouse_stream *stream, void *arg) {
    (void)arg;
    return rouse_write(stream, "hello there", 11);
}

static int run_server(void *arg) {
    rouse_listener *listener;
    int status = rouse_tcp_listen(&listener, "0.0.0.0:80");
    return status ? status : rouse_serve(listener, greet, arg, NULL);
}

static int greeting_is_whole_or_fails(void *is_corrected) {
    rouse_scope *scope;
    int status = rouse_scope_open(&scope, rouse_never(), NULL);
    if (!status) status = rouse_sim_spawn(scope, "greeter", run_server, NULL);
    if (!status) status = rouse_yield(); /* lets the server listen */
    char greeting[11];
    if (!status) status = get_greeting("greeter:80", greeting, *(bool *)is_corrected);
    if (!status && memcmp(greeting, "hello there", 11) != 0)
        status = rouse_fail(1, "a wrong greeting was reported as a success");
    else if (rouse_explore_has_disturbed())
        status = 0;
    rouse_scope_cancel(scope);
    return rouse_scope_close(scope, status);
}

START_TEST(the_client_copes_with_whatever_happens) {
    bool is_corrected = true;
    int status = rouse_explore(greeting_is_whole_or_fails, &is_corrected, NULL);
    ck_assert_msg(status == 0, "%s", rouse_error_detail());
}
END_TEST

START_TEST(the_missing_deadline_is_found) {
    bool is_corrected = false;
    int status = rouse_explore(greeting_is_whole_or_fails, &is_corrected, NULL);
    ck_assert_int_eq(status, ROUSE_EDEADLOCK);
    puts(rouse_error_detail());
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("greeting");
    tcase_set_timeout(cases, 50);
    tcase_add_test(cases, the_client_copes_with_whatever_happens);
    tcase_add_test(cases, the_missing_deadline_is_found);
    Suite *suite = suite_create("client");
    suite_add_tcase(suite, cases);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures != 0;
}
