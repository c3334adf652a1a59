/* Fatal errors, memory, bits and constants. */
#include "internal.h"

#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <unistd.h>

void stop(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "error: the fake %s: ", fake_library.file);
    if (file) fprintf(stderr, "%s:%d: ", file, line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    fflush(NULL);
    /* The program's exit handlers may call the library, which cannot answer. */
    _exit(2);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory) stop(NULL, 0, "there is no memory for %zu values of %zu bytes", count, size);
    return memory;
}

void *keep(void *memory) {
    static void **kept;
    void **link = allocate(2, sizeof *link);
    link[0] = memory;
    link[1] = __atomic_exchange_n(&kept, link, __ATOMIC_RELAXED);
    return memory;
}

void *lasting_memory(size_t count, size_t size) { return keep(allocate(count, size)); }

struct block {
    void *memory;
    size_t size;
};

static int compare_blocks(const void *first, const void *second) {
    const struct block *left = first, *right = second;
    if (left->size != right->size) return left->size < right->size ? -1 : 1;
    return memcmp(left->memory, right->memory, left->size);
}

void *keep_once(void *memory, size_t size) {
    static void *blocks;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct block *block = allocate(1, sizeof *block);
    *block = (struct block){memory, size};
    pthread_mutex_lock(&lock);
    struct block **node = tsearch(block, &blocks, compare_blocks);
    if (!node) stop(NULL, 0, "there is no memory to keep %zu bytes", size);
    struct block *kept = *node;
    pthread_mutex_unlock(&lock);
    if (kept != block) {
        free(memory);
        free(block);
    }
    return kept->memory;
}

uint64_t read_bits(const void *bytes, size_t offset, size_t width) {
    uint64_t value = 0;
    if (width > 64) width = 64;
    if (offset % 8 == 0 && width % 8 == 0) return memcpy(&value, (const char *)bytes + offset / 8, width / 8), value;
    for (size_t bit = 0; bit < width; bit++) {
        uint64_t byte = ((const unsigned char *)bytes)[(offset + bit) / 8];
        value |= (byte >> (offset + bit) % 8 & 1) << bit;
    }
    return value;
}

void write_bits(void *bytes, size_t offset, size_t width, uint64_t value) {
    if (width > 64) width = 64;
    if (offset % 8 == 0 && width % 8 == 0) {
        memcpy((char *)bytes + offset / 8, &value, width / 8);
        return;
    }
    for (size_t bit = 0; bit < width; bit++) {
        unsigned char *byte = (unsigned char *)bytes + (offset + bit) / 8, place = (offset + bit) % 8;
        *byte = (*byte & ~(1 << place)) | (value >> bit & 1) << place;
    }
}

__int128 read_number(const struct type *type, const void *bytes, size_t offset, size_t width) {
    if (!width) width = type->size < 8 ? type->size * 8 : 64;
    __int128 value = read_bits(bytes, offset, width);
    return type->kind == SIGNED && value >> (width - 1) ? value - ((__int128)1 << width) : value;
}

const struct constant *find_constant(const char *name) {
    for (const struct constant *constant = fake_library.constants; constant->name; constant++)
        if (!strcmp(constant->name, name)) return constant;
    return NULL;
}

long long constant_value(const char *name) {
    const struct constant *constant = find_constant(name);
    if (!constant) stop(NULL, 0, "its own code names `%s`, which %s lacks", name, fake_library.title);
    return constant->value;
}

const char *enumerator_name(const struct type *type, __int128 value) {
    for (const struct constant *constant = fake_library.constants; type->enum_name && constant->name; constant++)
        if (constant->value == (long long)value && constant->of_enum && !strcmp(constant->of_enum, type->enum_name))
            return constant->name;
    return NULL;
}
