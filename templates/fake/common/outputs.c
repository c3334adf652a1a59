/* Decides what a call writes to its caller's memory. */
#include "internal.h"

/* An enum's name is the likely answer of a function that takes only an enum and gives a string. */
static const char *default_text(const struct call *call) {
    const struct function *function = call->function;
    const char *name = NULL;
    if (function->parameter_count == (function->returns && function->returns->kind == STRING ? 1 : 2))
        name = enumerator_name(function->parameters[0].type, (int64_t)argument(call, 1));
    return name ? name : "";
}

/* Each object that the library lends out is zeroed, and lasts until the process ends. */
uint64_t default_bits(const struct call *call, const struct type *type) {
    static uint32_t small_handles;
    if (type->kind == HANDLE)
        return type->size < 8 ? __atomic_add_fetch(&small_handles, 1, __ATOMIC_RELAXED) : new_handle();
    if (type->kind == STRING) return (uintptr_t)default_text(call);
    return type->kind == POINTER ? (uintptr_t)lasting_memory(1, type->count) : 0;
}

/* Gives one element the value that it has unless a script says otherwise. */
void set_default(const struct call *call, struct value *value, const struct type *type, size_t element) {
    grow_value(value, type, element + 1);
    memset(value->mask + element * type->size, 0xff, type->size);
    write_bits(value->bytes, element * type->size * 8, type->size * 8, default_bits(call, type));
}

static void overlay(struct value *value, const struct type *type, const struct value *given) {
    grow_value(value, type, given->count);
    value->count = given->count;
    value->is_string = given->is_string;
    for (size_t at = 0; at < given->count * type->size; at++) {
        value->bytes[at] = (value->bytes[at] & ~given->mask[at]) | given->bytes[at];
        value->mask[at] |= given->mask[at];
    }
}

void apply_value(struct output *output, const struct type *type, const struct value *given, bool is_users) {
    if (!given->bytes) return;
    overlay(&output->value, type, given);
    if (is_users) overlay(&output->users, type, given);
    output->is_set = true;
    output->is_users = output->survives_failure = is_users;
}

static size_t least(size_t one, size_t other) { return one < other ? one : other; }

/* A number in the caller's memory, or 0 if that cannot be read. */
static __int128 number_at(const struct type *type, const unsigned char *memory) {
    uint64_t copy = 0;
    return memory && peek(&copy, memory, least(type->size, sizeof copy)) ? read_number(type, &copy, 0, 0) : 0;
}

static __int128 field_value(const struct field *field, const unsigned char *record) {
    return number_at(field->type, record + field->bit_offset / 8);
}

/* A length that the caller passes by value or behind a pointer. */
static size_t length_in(const struct call *call, int position) {
    const struct type *target = call->function->parameters[position - 1].target;
    __int128 length = read_number(call->function->parameters[position - 1].type, call->arguments[position - 1], 0, 0);
    if (target) length = number_at(target, (const unsigned char *)(uintptr_t)length);
    return length > 0 ? length : 0;
}

/* A caller that states its struct's size or version is taken at its word, as the real library would take it. */
static size_t usable_size(struct call *call, const struct parameter *parameter, const void *memory) {
    const struct type *type = parameter->target;
    if (parameter->shape != ONE || parameter->access == UNKNOWN_ACCESS) return type->size;
    if (parameter->limit_parameter) return least(type->size, length_in(call, parameter->limit_parameter));
    const struct field *stated = type->size_field ? type->size_field : type->version_field;
    /* At a bad address, the call goes on and crashes once it is logged. */
    if (!stated || !peek(&(char){0}, (const char *)memory + stated->bit_offset / 8, 1)) return type->size;
    if (type->size_field) return least(type->size, field_value(stated, memory));
    const struct version *version = type->versions;
    while (version->size && version->number != (uint32_t)field_value(stated, memory)) version++;
    if (!version->size && fake_library.wrong_version != fake_library.success)
        set_status_code(call, fake_library.wrong_version);
    return version->size;
}

static size_t room_of(const struct call *call, const struct parameter *parameter) {
    if (parameter->access == UNKNOWN_ACCESS || parameter->access == LENDS) return SIZE_MAX;
    if (parameter->room_parameter) return length_in(call, parameter->room_parameter);
    if (parameter->room_function) return __atomic_load_n(&parameter->room_function->reported_size, __ATOMIC_RELAXED);
    if (parameter->shape == ONE) return 1;
    if (!parameter->limit_parameter) return parameter->room;
    return least(parameter->room, length_in(call, parameter->limit_parameter) / parameter->target->size);
}

void measure_outputs(struct call *call) {
    for (int at = 0; at < call->function->parameter_count; at++) {
        const struct parameter *parameter = &call->function->parameters[at];
        struct output *output = &call->outputs[at];
        if (!parameter->target) continue;
        uint64_t address = argument(call, at + 1);
        /* Real libraries take a device's address in many places where they also take the host's. */
        if (!address || is_fake_address(address)) continue;
        output->memory = (unsigned char *)(uintptr_t)address;
        output->room = room_of(call, parameter);
        output->size = output->room ? usable_size(call, parameter, output->memory) : 0;
    }
}

static void keep_callers(struct value *value, const struct field *field) {
    if (field) write_bits(value->mask, field->bit_offset, field->type->size * 8, 0);
}

void stage_defaults(struct call *call) {
    const struct function *function = call->function;
    for (int at = 0; at < function->parameter_count; at++) {
        const struct parameter *parameter = &function->parameters[at];
        struct value *value = &call->outputs[at].value;
        if (parameter->access == WRITES && parameter->shape == ONE) {
            set_default(call, value, parameter->target, 0);
            keep_callers(value, parameter->target->size_field);
            keep_callers(value, parameter->target->version_field);
        } else if (parameter->count_field) {
            grow_value(value, parameter->target, 1);
            set_bits(value, parameter->count_field->bit_offset, parameter->count_field->type->size * 8, 0);
        }
    }
    int position = function->reports_size ? size_parameter(function) : 0;
    if (position)
        write_bits(call->outputs[position - 1].value.bytes, 0, function->parameters[position - 1].target->size * 8,
                   function->default_size);
}

/* How many elements the library has for the arrays that share the count at `position`. */
static size_t available(const struct call *call, int position) {
    size_t count = 0;
    bool has_elements = false;
    for (int at = 0; at < call->function->parameter_count; at++) {
        const struct parameter *parameter = &call->function->parameters[at];
        size_t own = call->outputs[at].value.count + (parameter->shape == TEXT);
        if (parameter->count_parameter != position || !(call->outputs[at].is_set || parameter->shape == TEXT)) continue;
        has_elements = true;
        if (own > count) count = own;
    }
    return has_elements && !call->outputs[position - 1].is_users ? count : output(call, position);
}

/* Sets each count, and decides how many elements its arrays get. */
static void settle_counts(struct call *call) {
    const struct function *function = call->function;
    size_t counts[function->parameter_count + 1];
    for (int position = 1; position <= function->parameter_count; position++)
        counts[position] = available(call, position);
    for (int at = 0; at < function->parameter_count; at++) {
        const struct parameter *parameter = &function->parameters[at];
        struct output *array = &call->outputs[at];
        int position = parameter->count_parameter;
        if (!position) continue;
        size_t count = counts[position];
        array->written = least(count, array->room);
        if (parameter->needs_room && array->room < count) {
            set_status_code(call, fake_library.too_small);
            array->written = 0;
        } else if (array->room && parameter->shape == COUNTED && parameter->room_parameter == position) {
            count = array->written;
        }
        /* The count is what fits, even where a script has said how many elements there are. */
        call->outputs[position - 1].is_users = false;
        set_output(call, position, count);
    }
}

/* The same for an array that a struct points to. A script can only say how many elements there are. */
static void settle_struct_count(struct call *call, const struct parameter *parameter, struct output *output) {
    if (!parameter->array_field || !output->size) return;
    const struct field *array = parameter->array_field, *field = parameter->count_field;
    size_t count = read_number(field->type, output->value.bytes, field->bit_offset, 0);
    size_t room = field_value(field, output->memory);
    output->array = (unsigned char *)(uintptr_t)field_value(array, output->memory);
    if (count > room && parameter->needs_room) {
        set_status_code(call, fake_library.too_small);
        output->survives_failure = true;
    } else if (output->array) {
        set_bits(&output->value, field->bit_offset, field->type->size * 8, least(count, room));
        output->array_size = least(count, room) * (array->type->kind == POINTER ? array->type->count : 1);
    }
}

/* The caller may free a string that is not `const`, so it gets a copy of its own. */
static void copy_string(struct output *output, const struct type *type) {
    if (!type || type->kind != STRING || !type->count || output->value.count != 1) return;
    char **text = (char **)output->value.bytes;
    if (*text) *text = keep(strdup(*text));
}

void settle_outputs(struct call *call) {
    const struct function *function = call->function;
    bool was_failed = has_failed(call);
    if (!was_failed) settle_counts(call);
    for (int at = 0; at < function->parameter_count && !was_failed; at++)
        settle_struct_count(call, &function->parameters[at], &call->outputs[at]);
    copy_string(&call->result, function->returns);
    bool failed = has_failed(call);
    for (int at = 0; at < function->parameter_count; at++) {
        const struct parameter *parameter = &function->parameters[at];
        struct output *output = &call->outputs[at];
        if (parameter->access == UNKNOWN_ACCESS || was_failed) {
            bool needs_zero = parameter->shape == TEXT && output->is_set;
            output->written = least(output->value.count + needs_zero, output->room);
        } else if (parameter->shape != COUNTED) {
            output->written = output->room;
        }
        if (!output->size || (failed && (!output->survives_failure || (!was_failed && parameter->shape != ONE))))
            output->written = 0;
        /* Text is cut before its final zero, unless a script has given it as an array of bytes. */
        bool keeps_zero = parameter->shape == TEXT && output->value.is_string && output->written;
        output->value.count = least(output->value.count, output->written - keeps_zero);
        copy_string(output, parameter->target);
    }
    int position = function->reports_size && !failed ? size_parameter(function) : 0;
    if (position) __atomic_store_n(&call->function->reported_size, output(call, position), __ATOMIC_RELAXED);
}
