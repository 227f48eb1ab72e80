/* Usage: example-fetch_head ADDRESS
 * Prints the first bytes that a server sends, such as an SSH or SMTP greeting. */
#include <rouse.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    char head[1024];
    size_t count;
    int status = rouse_fetch_head(argv[1], head, sizeof head, &count, ROUSE_SEC(5));
    if (status)
        fprintf(stderr, "%s\n", rouse_error_detail());
    else
        fwrite(head, 1, count, stdout);
    return status ? 1 : 0;
}
