/* What a library's own code may do with a call. */
#include "internal.h"

#include <stdarg.h>

int argument_count(const struct call *call) { return call->function->parameter_count; }

uint64_t argument(const struct call *call, int position) {
    return read_number(call->function->parameters[position - 1].type, call->arguments[position - 1], 0, 0);
}

uint64_t output(const struct call *call, int position) {
    const struct value *value = &call->outputs[position - 1].value;
    return value->count ? read_number(call->function->parameters[position - 1].target, value->bytes, 0, 0) : 0;
}

static void set_number(struct output *output, const struct type *type, uint64_t number) {
    if (output->is_users || !type) return;
    grow_value(&output->value, type, 1);
    set_bits(&output->value, 0, type->size * 8, number);
    output->is_set = true;
}

void set_output(struct call *call, int position, uint64_t value) {
    set_number(&call->outputs[position - 1], call->function->parameters[position - 1].target, value);
    call->outputs[position - 1].survives_failure = true;
}

static void set_elements(struct call *call, int position, const void *bytes, size_t size, bool is_string) {
    struct output *output = &call->outputs[position - 1];
    if (output->is_users) return;
    struct value value = {size, (unsigned char *)bytes, memset(allocate(size, 1), 0xff, size), .is_string = is_string};
    value.count /= call->function->parameters[position - 1].target->size;
    apply_value(output, call->function->parameters[position - 1].target, &value, false);
    free(value.mask);
}

void set_bytes(struct call *call, int position, const void *bytes, size_t size) {
    set_elements(call, position, bytes, size, false);
}

void set_text(struct call *call, int position, const char *format, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    set_elements(call, position, text, strlen(text), true);
}

void set_result(struct call *call, uint64_t value) { set_number(&call->result, call->function->returns, value); }

void set_status(struct call *call, const char *enumerator) { set_status_code(call, constant_value(enumerator)); }

const char *parameter_type(const struct call *call, int position) {
    return call->function->parameters[position - 1].type->name;
}

/* The field's offset is from the start of the array. Its type is null if there is no such field. */
static struct field find_field(const struct call *call, int position, size_t element, const char *path) {
    const struct parameter *parameter = &call->function->parameters[position - 1];
    const struct type *target = parameter->target ? parameter->target : parameter->type;
    struct field found = {.type = target, .bit_offset = element * target->size * 8};
    for (size_t length; *path && found.type; path += length + (path[length] == '.')) {
        const struct field *field = found.type->fields, *end = field + found.type->count;
        length = strcspn(path, ".");
        while (field < end && (strncmp(field->name, path, length) || field->name[length])) field++;
        found = field < end
                    ? (struct field){field->name, field->type, found.bit_offset + field->bit_offset, field->bit_width}
                    : (struct field){0};
    }
    return found;
}

uint64_t input_field(const struct call *call, int position, size_t element, const char *path) {
    struct field field = find_field(call, position, element, path);
    const void *memory = call->function->parameters[position - 1].target ? call->outputs[position - 1].memory
                                                                         : call->arguments[position - 1];
    return field.type && memory ? read_number(field.type, memory, field.bit_offset, field.bit_width) : 0;
}

/* The value to which a behaviour may write the field, or null if the user's script has set the field. */
static struct value *unless_scripted(struct call *call, int position, size_t element, struct field field) {
    struct output *output = &call->outputs[position - 1];
    if (!field.type || (element < output->users.count && read_bits(output->users.mask, field.bit_offset, 1)))
        return NULL;
    grow_value(&output->value, call->function->parameters[position - 1].target, element + 1);
    output->is_set = true;
    return &output->value;
}

void set_field(struct call *call, int position, size_t element, const char *path, uint64_t number) {
    struct field field = find_field(call, position, element, path);
    struct value *value = unless_scripted(call, position, element, field);
    if (value) set_bits(value, field.bit_offset, field.bit_width ? field.bit_width : field.type->size * 8, number);
}

void set_text_field(struct call *call, int position, const char *path, const char *text) {
    struct field field = find_field(call, position, 0, path);
    struct value *value = unless_scripted(call, position, 0, field);
    for (size_t at = 0; value && at <= strlen(text) && at < field.type->size; at++)
        set_bits(value, field.bit_offset + 8 * at, 8, text[at]);
}
