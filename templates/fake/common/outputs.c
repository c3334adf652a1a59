/* Decides what a call writes to its caller's memory, and writes it. */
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
static uint64_t default_bits(const struct call *call, const struct type *type) {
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

void apply_value(struct output *output, const struct type *type, const struct value *given, bool is_users) {
    if (!given->bytes) return;
    struct value *value = &output->value;
    grow_value(value, type, given->count);
    value->count = given->count;
    value->is_string = given->is_string;
    for (size_t at = 0; at < given->count * type->size; at++) {
        value->bytes[at] = (value->bytes[at] & ~given->mask[at]) | given->bytes[at];
        value->mask[at] |= given->mask[at];
    }
    output->is_set = true;
    output->is_users = output->survives_failure = is_users;
}

static size_t least(size_t one, size_t other) { return one < other ? one : other; }

/* A length that the caller passes by value or behind a pointer. */
static size_t length_in(const struct call *call, int position) {
    const struct parameter *parameter = &call->function->parameters[position - 1];
    const void *place = call->arguments[position - 1];
    if (parameter->target) place = *(void *const *)place;
    __int128 length = place ? read_number(parameter->target ? parameter->target : parameter->type, place, 0, 0) : 0;
    return length > 0 ? length : 0;
}

static __int128 field_value(const struct field *field, const void *record) {
    return read_number(field->type, record, field->bit_offset, field->bit_width);
}

/* A caller that states its struct's size or version is taken at its word, as the real library would take it. */
static size_t usable_size(const struct call *call, const struct parameter *parameter, const void *memory) {
    const struct type *type = parameter->target;
    if (parameter->shape != ONE || parameter->access == UNKNOWN_ACCESS) return type->size;
    if (parameter->limit_parameter) return least(type->size, length_in(call, parameter->limit_parameter));
    if (type->size_field) return least(type->size, field_value(type->size_field, memory));
    if (type->version_field && (uint32_t)field_value(type->version_field, memory) != (uint32_t)type->version) return 0;
    return type->size;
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
        } else if (array->memory && parameter->shape == COUNTED && parameter->room_parameter == position) {
            count = array->written;
        }
        /* The count is what fits, even where a script has said how many elements there are. */
        call->outputs[position - 1].is_users = false;
        set_output(call, position, count);
    }
}

void settle_outputs(struct call *call) {
    const struct function *function = call->function;
    bool was_failed = has_failed(call);
    if (!was_failed) settle_counts(call);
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
        if (!output->memory || (failed && (!output->survives_failure || (!was_failed && parameter->shape != ONE))))
            output->written = 0;
        /* Text is cut before its final zero, unless a script has given it as an array of bytes. */
        bool keeps_zero = parameter->shape == TEXT && output->value.is_string && output->written;
        output->value.count = least(output->value.count, output->written - keeps_zero);
    }
    int position = function->reports_size && !failed ? size_parameter(function) : 0;
    if (position) __atomic_store_n(&call->function->reported_size, output(call, position), __ATOMIC_RELAXED);
}

/* Reads the memory, and writes it back if the function may write there. Both go through `memcpy`, because a sanitizer
 * checks that function even in code that was built without the sanitizer. */
static void touch(unsigned char *memory, size_t size, bool writes) {
    unsigned char *copy = memcpy(allocate(size, 1), memory, size);
    if (writes) memcpy(memory, copy, size);
    free(copy);
}

/* Gives the elements the values that they have where no script sets them. */
static void fill(const struct call *call, const struct parameter *parameter, unsigned char *memory, size_t count) {
    const struct type *type = parameter->target;
    memset(memory, 0, count * type->size);
    if (!parameter->is_list && type->kind != HANDLE && type->kind != STRING && type->kind != POINTER) return;
    for (size_t at = 0; at < count; at++)
        write_bits(memory + at * type->size, 0, type->size * 8,
                   parameter->is_list ? (uint64_t)parameter->filler : default_bits(call, type));
}

static void merge(unsigned char *memory, const struct value *value, size_t size) {
    unsigned char *merged = allocate(size, 1);
    bool is_whole = true;
    for (size_t at = 0; at < size; at++) is_whole &= value->mask[at] == 0xff;
    if (!is_whole) memcpy(merged, memory, size);
    for (size_t at = 0; at < size; at++)
        merged[at] = (merged[at] & ~value->mask[at]) | (value->bytes[at] & value->mask[at]);
    memcpy(memory, merged, size);
    free(merged);
}

void write_outputs(struct call *call) {
    for (int at = 0; at < call->function->parameter_count; at++) {
        const struct parameter *parameter = &call->function->parameters[at];
        const struct output *output = &call->outputs[at];
        unsigned char *memory = output->memory;
        if (parameter->access == LENDS && memory && !has_failed(call)) {
            unsigned char *lent = lasting_memory(output->written, parameter->target->size);
            memcpy(memory, &lent, sizeof lent);
            memory = lent;
        }
        if (!output->written) continue;
        if (parameter->access == READS || parameter->access == UPDATES)
            touch(memory + (output->written - 1) * parameter->target->size, output->size, parameter->access == UPDATES);
        else if (parameter->shape != ONE || parameter->access == LENDS) fill(call, parameter, memory, output->written);
        if (output->value.count)
            merge(memory, &output->value, (output->value.count - 1) * parameter->target->size + output->size);
    }
}
