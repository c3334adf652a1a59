/* Preloaded, this opens STAND_IN where a program asks for /proc/modules.
 * Build: gcc -shared -fPIC -DSTAND_IN='"/dev/null"' -o shim.so proc_modules.c -ldl */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

FILE *fopen64(const char *path, const char *mode) {
    FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen64");
    return next(path && strcmp(path, "/proc/modules") == 0 ? STAND_IN : path, mode);
}
