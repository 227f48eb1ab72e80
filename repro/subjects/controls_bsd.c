#include "subjects/subjects.h"

/* Without evidence from the kernel, a kqueue control could not be told from any other hang. */
const struct control_subject native_control_subjects[] = {{NULL, NULL}};
