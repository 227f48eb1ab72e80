#include "fetch.c"
