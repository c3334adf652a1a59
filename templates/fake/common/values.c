/* Lays out a script's values as this release's types. */
#include "internal.h"

#include <stdarg.h>

bool reject(struct misfit *misfit, const struct node *node, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(misfit->message, sizeof misfit->message, format, arguments);
    va_end(arguments);
    misfit->line = node->line;
    return false;
}

/* Makes room for `count` elements. The new ones have no value yet. */
void grow_value(struct value *value, const struct type *type, size_t count) {
    if (value->bytes && count <= value->count) return;
    unsigned char *bytes = allocate(count, type->size), *mask = allocate(count, type->size);
    if (value->bytes) {
        memcpy(bytes, value->bytes, value->count * type->size);
        memcpy(mask, value->mask, value->count * type->size);
    }
    free(value->bytes);
    free(value->mask);
    value->bytes = bytes;
    value->mask = mask;
    value->count = count;
}

void set_bits(struct value *value, size_t offset, size_t width, uint64_t bits) {
    write_bits(value->bytes, offset, width, bits);
    write_bits(value->mask, offset, width, UINT64_MAX);
}

static bool is_byte(const struct type *type) { return type->size == 1 && type->kind <= CHARACTER; }

/* A string names a constant. With a `-` before it, it stands for the constant's negative. */
static bool named_number(const struct type *type, const struct node *node, __int128 *number, struct misfit *misfit) {
    const char *name = node->text + (*node->text == '-');
    char *end;
    /* The log writes an address as a string. */
    if (!strncmp(node->text, "0x", 2) && node->length <= 18 && (*number = strtoull(node->text, &end, 16), !*end))
        return true;
    const struct constant *constant = find_constant(name);
    misfit->is_unknown_name = !constant;
    if (!constant) return reject(misfit, node, "%s has no constant `%s`", fake_library.title, name);
    if (type->enum_name && constant->of_enum && strcmp(constant->of_enum, type->enum_name))
        return reject(misfit, node, "`%s` is not a value of `%s`", name, type->name);
    *number = name == node->text ? constant->value : -(__int128)constant->value;
    return true;
}

static bool encode_integer(struct value *value, size_t offset, size_t width, const struct type *type,
                           const struct node *node, struct misfit *misfit) {
    __int128 number = node->integer;
    if (node->kind == STRING_NODE) {
        if (!named_number(type, node, &number, misfit)) return false;
    } else if (node->kind != INTEGER_NODE && node->kind != BOOLEAN_NODE) {
        return reject(misfit, node, "`%s` takes an integer or a constant's name", type->name);
    }
    /* Only compilers decide whether a `char` or an enum is signed, and C converts a constant such as `-1` silently. */
    bool has_either_sign = type->kind == CHARACTER || type->enum_name || node->kind == STRING_NODE;
    __int128 range = (__int128)1 << (type->kind == BOOLEAN ? 1 : width);
    __int128 least = type->kind == SIGNED || has_either_sign ? -range / 2 : 0;
    __int128 most = (type->kind == SIGNED && !has_either_sign ? range / 2 : range) - 1;
    if (number < least || number > most)
        return reject(misfit, node, "this value does not fit in `%s`, which holds %lld to %llu", type->name,
                      (long long)least, (unsigned long long)most);
    set_bits(value, offset, width, number);
    return true;
}

static bool encode_float(struct value *value, size_t offset, const struct type *type, const struct node *node,
                         struct misfit *misfit) {
    if (node->kind != FLOAT_NODE && node->kind != INTEGER_NODE)
        return reject(misfit, node, "`%s` takes a number", type->name);
    double wide = node->kind == FLOAT_NODE ? node->real : (double)node->integer;
    float narrow = wide;
    if (type->size == 4 && __builtin_isinf(narrow) && !__builtin_isinf(wide))
        return reject(misfit, node, "this value does not fit in `%s`", type->name);
    set_bits(value, offset, type->size * 8, type->size == 4 ? read_bits(&narrow, 0, 32) : read_bits(&wide, 0, 64));
    return true;
}

static bool encode(struct value *, size_t offset, size_t width, const struct type *, const struct node *,
                   struct misfit *);

/* The number of elements that `node` gives an array of `element`. */
static bool count_elements(const struct type *element, const struct node *node, size_t *count, struct misfit *misfit) {
    *count = node->kind == STRING_NODE ? node->length : node->count;
    if (node->kind == ARRAY_NODE || (node->kind == STRING_NODE && is_byte(element))) return true;
    return reject(misfit, node, "this takes an array of `%s`%s", element->name,
                  is_byte(element) ? ", or a string" : "");
}

static bool encode_elements(struct value *value, size_t offset, const struct type *element, const struct node *node,
                            struct misfit *misfit) {
    for (size_t at = 0; at < node->length; at++) set_bits(value, offset + 8 * at, 8, node->text[at]);
    for (const struct node *child = node->first; child; child = child->next, offset += element->size * 8)
        if (!encode(value, offset, 0, element, child, misfit)) return false;
    return true;
}

static bool encode_array(struct value *value, size_t offset, const struct type *type, const struct node *node,
                         struct misfit *misfit) {
    size_t count;
    if (!count_elements(type->element, node, &count, misfit)) return false;
    if (count > type->count) return reject(misfit, node, "%zu elements do not fit in `%s`", count, type->name);
    if (node->kind == STRING_NODE) {
        memset(value->bytes + offset / 8, 0, type->size);
        memset(value->mask + offset / 8, 0xff, type->size);
    }
    return encode_elements(value, offset, type->element, node, misfit);
}

static bool encode_record(struct value *value, size_t offset, const struct type *type, const struct node *node,
                          struct misfit *misfit) {
    if (node->kind != TABLE_NODE) return reject(misfit, node, "`%s` takes a table of its fields", type->name);
    for (const struct node *child = node->first; child; child = child->next) {
        const struct field *field = type->fields, *end = field + type->count;
        while (field < end && strcmp(field->name, child->key)) field++;
        misfit->is_unknown_name = field == end;
        if (field == end)
            return reject(misfit, child, "`%s` has no field `%s` in %s", type->name, child->key, fake_library.title);
        if (!encode(value, offset + field->bit_offset, field->bit_width, field->type, child, misfit)) return false;
    }
    return true;
}

/* Sets the part of `value` that starts `offset` bits in. A `width` of 0 means the whole type. */
static bool encode(struct value *value, size_t offset, size_t width, const struct type *type, const struct node *node,
                   struct misfit *misfit) {
    if (type->kind == ARRAY) return encode_array(value, offset, type, node, misfit);
    if (type->kind == STRUCT || type->kind == UNION) return encode_record(value, offset, type, node, misfit);
    if (type->kind == FLOATING) return encode_float(value, offset, type, node, misfit);
    bool points_to_bytes = type->kind == STRING || (type->kind == POINTER && type->count == 1);
    if (points_to_bytes && node->kind == STRING_NODE) return set_bits(value, offset, 64, (uintptr_t)node->text), true;
    if (type->kind == STRING && (node->kind != INTEGER_NODE || node->integer))
        return reject(misfit, node, "`%s` takes a string, or 0 for null", type->name);
    return encode_integer(value, offset, width ? width : type->size * 8, type, node, misfit);
}

bool encode_one(struct value *value, const struct type *type, const struct node *node, struct misfit *misfit) {
    grow_value(value, type, 1);
    return encode(value, 0, 0, type, node, misfit);
}

bool encode_many(struct value *value, const struct type *element, const struct node *node, struct misfit *misfit) {
    /* A getter of attributes takes a `void *`, and most attributes are numbers. */
    if (element->kind == UNSIGNED && element->size == 1 && node->kind == INTEGER_NODE) {
        if (node->integer < INT64_MIN || node->integer > UINT64_MAX)
            return reject(misfit, node, "this value does not fit in 64 bits");
        grow_value(value, element, 8);
        set_bits(value, 0, 64, node->integer);
        return value->is_number = true;
    }
    size_t count;
    if (!count_elements(element, node, &count, misfit)) return false;
    grow_value(value, element, count);
    value->is_string = node->kind == STRING_NODE;
    return encode_elements(value, 0, element, node, misfit);
}

/* Where the status is a struct, a plain value is its code. */
bool encode_status(struct value *value, const struct node *node, struct misfit *misfit) {
    const struct field *code = fake_library.status_field;
    if (!code || node->kind == TABLE_NODE) return encode_one(value, fake_library.status, node, misfit);
    grow_value(value, fake_library.status, 1);
    return encode(value, code->bit_offset, code->bit_width, code->type, node, misfit);
}
