/* A plain thread, here one of libuv's, feeds readings to a task at the task's pace. */
#include <rouse.h>

#include <stdio.h>
#include <uv.h>

static void take_readings(void *feeder) {
    int reading = 1;
    while (rouse_feeder_send(feeder, &reading) == 0)
        reading++;
}

static int print_five(void *channel) {
    int reading = 0, status = 0;
    while (reading < 5 && !(status = rouse_channel_recv(channel, &reading)))
        printf("reading %d\n", reading);
    return status;
}

int main(void) {
    rouse_channel *channel;
    rouse_feeder *feeder = NULL;
    uv_thread_t thread;
    int status = rouse_channel_create(&channel, sizeof(int), 2);
    if (!status) status = rouse_feeder_create(&feeder, channel);
    if (!status && uv_thread_create(&thread, take_readings, feeder))
        status = rouse_fail(1, "no thread could be started");
    if (!status) {
        status = rouse_run(print_five, channel, NULL);
        rouse_channel_close(channel); /* ends the thread's wait */
        uv_thread_join(&thread);
    }
    rouse_feeder_destroy(feeder);
    rouse_channel_destroy(channel);
    if (status) fprintf(stderr, "feeder: %s\n", rouse_error_detail());
    return status != 0;
}
