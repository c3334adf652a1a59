/* Writes one line of JSON for each call. */
#include "internal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#define FORMAT 1
/* The log shows no more elements of an array than this. */
#define MOST_ELEMENTS 256

static char *path;

/* The length of the UTF-8 character at `text`, or 0 if none is there. */
static size_t character_length(const unsigned char *text, size_t left) {
    size_t length = *text < 0x80 ? 1 : *text < 0xc2 ? 0 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : *text < 0xf5 ? 4 : 0;
    if (length > left) return 0;
    for (size_t at = 1; at < length; at++)
        if ((text[at] & 0xc0) != 0x80) return 0;
    bool is_too_long = (*text == 0xe0 && text[1] < 0xa0) || (*text == 0xf0 && text[1] < 0x90);
    bool is_no_character = (*text == 0xed && text[1] >= 0xa0) || (*text == 0xf4 && text[1] >= 0x90);
    return is_too_long || is_no_character ? 0 : length;
}

/* Control characters are escaped, and so is a byte that is not UTF-8, as the Latin-1 character of its number. */
static void put_text(FILE *out, const void *bytes, size_t left) {
    const unsigned char *text = bytes;
    fputc('"', out);
    for (size_t length; left; text += length, left -= length) {
        length = character_length(text, left);
        if (!length || *text < 0x20 || *text == 0x7f) fprintf(out, "\\u%04x", *text), length = 1;
        else if (*text == 0xc2 && text[1] < 0xa0) fprintf(out, "\\u%04x", text[1]);
        else fprintf(out, "%s%.*s", *text == '"' || *text == '\\' ? "\\" : "", (int)length, text);
    }
    fputc('"', out);
}

static void put_string(FILE *out, const char *text) { put_text(out, text, strlen(text)); }

static void put_key(FILE *out, const char *key, bool is_first) {
    if (!is_first) fputc(',', out);
    put_string(out, key);
    fputc(':', out);
}

/* Where a value lies. If `mask` is not null, a struct shows only the fields that have bits in the mask. */
struct place {
    const unsigned char *bytes, *mask;
    size_t bit_offset, bit_width;
};

static struct place moved(struct place place, size_t bit_offset, size_t bit_width) {
    return (struct place){place.bytes, place.mask, place.bit_offset + bit_offset, bit_width};
}

static bool has_value(const struct type *type, struct place place) {
    if (place.mask && place.bit_width) return read_bits(place.mask, place.bit_offset, place.bit_width);
    for (size_t at = 0; place.mask && at < type->size; at++)
        if (place.mask[place.bit_offset / 8 + at]) return true;
    return !place.mask;
}

static void put_value(FILE *, const struct type *, struct place);

static void put_elements(FILE *out, const struct type *element, struct place place, size_t count) {
    if (element->kind == CHARACTER) {
        const unsigned char *bytes = place.bytes + place.bit_offset / 8;
        while (count && !bytes[count - 1]) count--;
        put_text(out, bytes, count);
        return;
    }
    fputc('[', out);
    for (size_t at = 0; at < count; at++) {
        if (at) fputc(',', out);
        put_value(out, element, moved(place, at * element->size * 8, 0));
    }
    fputc(']', out);
}

static void put_float(FILE *out, const struct type *type, const unsigned char *bytes) {
    float narrow;
    double wide;
    if (type->size == 4) memcpy(&narrow, bytes, sizeof narrow), wide = narrow;
    else memcpy(&wide, bytes, sizeof wide);
    fprintf(out, !__builtin_isfinite(wide) ? "\"%.*g\"" : "%.*g", type->size == 4 ? 9 : 17, wide);
}

static void put_value(FILE *out, const struct type *type, struct place place) {
    const unsigned char *start = place.bytes + place.bit_offset / 8;
    if (type->kind == ARRAY) {
        put_elements(out, type->element, place, type->count);
    } else if (type->kind == FLOATING) {
        put_float(out, type, start);
    } else if (type->kind == UNION) {
        fputc('"', out);
        for (size_t at = 0; at < type->size; at++) fprintf(out, "%02x", start[at]);
        fputc('"', out);
    } else if (type->kind == STRUCT) {
        bool is_first = true;
        fputc('{', out);
        for (const struct field *field = type->fields; field < type->fields + type->count; field++) {
            struct place own = moved(place, field->bit_offset, field->bit_width);
            if (!has_value(field->type, own)) continue;
            put_key(out, field->name, is_first);
            put_value(out, field->type, own);
            is_first = false;
        }
        fputc('}', out);
    } else {
        __int128 number = read_number(type, place.bytes, place.bit_offset, place.bit_width);
        const char *name = enumerator_name(type, number);
        if (name) put_string(out, name);
        else if (type->kind == BOOLEAN) fputs(number ? "true" : "false", out);
        else if (type->kind == SIGNED) fprintf(out, "%lld", (long long)number);
        else if (type->kind < HANDLE || type->size < 8) fprintf(out, "%llu", (unsigned long long)number);
        else if (number) fprintf(out, "\"0x%llx\"", (unsigned long long)number);
        else fputs("null", out);
    }
}

/* The kernel does the reading. Where it cannot do so for any address, the memory is read directly. */
bool peek(void *to, const void *from, size_t size) {
    struct iovec copy = {to, size}, original = {(void *)from, size};
    ssize_t copied = path ? process_vm_readv(getpid(), &copy, 1, &original, 1, 0) : -1;
    if (copied >= 0 || (path && errno == EFAULT)) return copied == (ssize_t)size;
    return memcpy(to, from, size);
}

static bool is_readable_string(const char *text) {
    /* No piece crosses the end of a page. */
    char piece[256];
    for (size_t size; size = sizeof piece - (uintptr_t)text % sizeof piece, peek(piece, text, size); text += size)
        if (memchr(piece, 0, size)) return true;
    return false;
}

/* Only a whole argument, output or result is known to be a string. A field may hold any address. */
static void put_whole(FILE *out, const struct type *type, struct place place, bool may_read) {
    const char *text = may_read && type->kind == STRING ? *(char *const *)place.bytes : NULL;
    if (text && is_readable_string(text)) put_string(out, text);
    else put_value(out, type, place);
}

/* Shows the value or the short array that an input points to. Bytes are left out, since they are the program's data. */
static bool put_input(FILE *out, const struct parameter *parameter, const struct output *input) {
    const struct type *type = parameter->target;
    if ((parameter->access != READS && parameter->access != UPDATES) || !input->size) return false;
    if (parameter->shape != ONE && (type->size == 1 || input->room > MOST_ELEMENTS)) return false;
    unsigned char *copy = allocate(input->room * type->size + input->size, 1);
    bool is_read = peek(copy, input->memory, (input->room - 1) * type->size + input->size);
    struct place place = {.bytes = copy};
    if (is_read && parameter->shape == ONE) put_value(out, type, place);
    else if (is_read) put_elements(out, type, place, input->room);
    free(copy);
    return is_read;
}

/* The file is opened for each line, because a program may close every descriptor and reuse its number. */
static void append(FILE *out, char **line, size_t *length) {
    fputs("}\n", out);
    fclose(out);
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    /* One `write` keeps the lines of several threads and processes apart. */
    if (file < 0 || write(file, *line, *length) != (ssize_t)*length)
        stop(NULL, 0, "cannot write the log %s, which CYBIND_FAKE_LOG names: %s", path, strerror(errno));
    close(file);
    free(*line);
}

static FILE *start_line(char **line, size_t *length, const char *key, const char *name) {
    FILE *out = open_memstream(line, length);
    if (!out) stop(NULL, 0, "there is no memory for a line of the log");
    fputc('{', out);
    put_key(out, key, true);
    put_string(out, name);
    return out;
}

static void put_source(FILE *out) {
    put_key(out, "library", false);
    put_string(out, fake_library.name);
    fprintf(out, ",\"pid\":%d", (int)getpid());
}

void open_log(void) {
    const char *named = getenv("CYBIND_FAKE_LOG");
    if (!named || !*named) return;
    /* The program may change its folder later. */
    char *folder = *named == '/' ? NULL : get_current_dir_name(), *line;
    if (asprintf(&path, "%s%s%s", folder ? folder : "", folder ? "/" : "", named) < 0)
        stop(NULL, 0, "there is no memory");
    free(folder);
    size_t length;
    FILE *out = start_line(&line, &length, "fake", fake_library.file);
    put_key(out, "release", false);
    put_string(out, fake_library.title);
    fprintf(out, ",\"format\":%d", FORMAT);
    put_source(out);
    append(out, &line, &length);
}

static void put_arguments(FILE *out, const struct call *call) {
    fputs(",\"arguments\":{", out);
    for (int at = 0; at < call->function->parameter_count; at++) {
        const struct parameter *parameter = &call->function->parameters[at];
        put_key(out, parameter->name, !at);
        if (!put_input(out, parameter, &call->outputs[at]))
            put_whole(out, parameter->type, (struct place){.bytes = call->arguments[at]},
                      parameter->access == READS_STRING);
    }
    fputc('}', out);
}

static void put_outputs(FILE *out, const struct call *call) {
    bool is_first = true;
    fputs(",\"outputs\":{", out);
    for (int at = 0; at < call->function->parameter_count; at++) {
        const struct parameter *parameter = &call->function->parameters[at];
        const struct value *value = &call->outputs[at].value;
        /* A struct that no script has set holds only zeros. */
        if (!value->count || (!call->outputs[at].is_set && parameter->target->kind >= ARRAY)) continue;
        put_key(out, parameter->name, is_first);
        is_first = false;
        struct place place = {.bytes = value->bytes, .mask = value->mask};
        if (parameter->shape == ONE && value->count == 1) put_whole(out, parameter->target, place, true);
        else put_elements(out, parameter->target, place, value->count < MOST_ELEMENTS ? value->count : MOST_ELEMENTS);
    }
    fputc('}', out);
}

void log_call(const struct call *call) {
    if (!path) return;
    const struct function *function = call->function;
    const struct field *code = fake_library.status_field;
    char *line;
    size_t length;
    FILE *out = start_line(&line, &length, "function", function->name);
    put_key(out, "symbol", false);
    put_string(out, function->symbol);
    put_arguments(out, call);
    put_outputs(out, call);
    if (function->returns) {
        struct place result = {.bytes = call->result.value.bytes};
        bool is_status = function->returns == fake_library.status;
        put_key(out, is_status ? "status" : "returns", false);
        if (is_status && code) put_value(out, code->type, moved(result, code->bit_offset, code->bit_width));
        else put_whole(out, function->returns, result, true);
    }
    put_source(out);
    append(out, &line, &length);
}
