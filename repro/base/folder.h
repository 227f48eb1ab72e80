/* The folders that the harness makes for its runs, looks through and removes. */
#ifndef REPRO_FOLDER_H
#define REPRO_FOLDER_H

#include "common/text.h"

#include <stdbool.h>
#include <uv.h>

enum entry_kind { ENTRY_ABSENT, ENTRY_FILE, ENTRY_FOLDER, ENTRY_OTHER };

enum entry_kind entry_kind_of(const char *path, bool follows_link);
/* Visits `path` and all that is below it, a folder after its content, until `visit` gives false.
   No link is followed but, if asked, `path` itself. */
bool folder_walk(const char *path, bool follows_link,
                 bool (*visit)(void *context, const char *path, enum entry_kind kind),
                 void *context);
/* Makes an empty folder among the temporary files, for its owner alone. 0 or a libuv error code. */
int folder_make_temporary(struct text *path);
/* Removes a file, or a folder with all that it holds. */
void folder_remove(const char *path);

#endif
