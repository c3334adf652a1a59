/* Touches the caller's memory. Every access goes through `memcpy` or `memset`, because a sanitizer checks those
 * functions even in code that was built without the sanitizer. */
#include "internal.h"

/* Nothing is written back, since other threads may be reading the same memory. */
static void touch(const unsigned char *memory, size_t size) { free(memcpy(allocate(size, 1), memory, size)); }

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

static void write_elements(const struct call *call, const struct parameter *parameter, const struct output *output,
                           unsigned char *memory) {
    size_t size = parameter->target->size;
    if (!output->written) return;
    if (parameter->access == READS || parameter->access == UPDATES)
        touch(memory + (output->written - 1) * size, output->size);
    else if (parameter->shape != ONE) fill(call, parameter, memory, output->written);
    /* The caller has a later version of the struct than the one that the function is declared with. */
    else if (output->size > size) memset(memory + size, 0, output->size - size);
    if (output->value.count)
        merge(memory, &output->value, (output->value.count - 1) * size + (output->size < size ? output->size : size));
    if (output->array_size) memset(output->array, 0, output->array_size);
}

static void write_output(const struct call *call, const struct parameter *parameter, const struct output *output) {
    if (parameter->access != LENDS) {
        write_elements(call, parameter, output, output->memory);
    } else if (output->memory && (output->written || !has_failed(call))) {
        /* The fake cannot know when the caller is done with a lent array, so equal answers share one array. */
        unsigned char *lent = allocate(output->written, parameter->target->size);
        write_elements(call, parameter, output, lent);
        lent = keep_once(lent, output->written * parameter->target->size);
        memcpy(output->memory, &lent, sizeof lent);
    }
}

void write_outputs(struct call *call) {
    for (int at = 0; at < call->function->parameter_count; at++)
        if (call->function->parameters[at].target)
            write_output(call, &call->function->parameters[at], &call->outputs[at]);
}
