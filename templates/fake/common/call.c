/* The start of a fake, and the course of one call. */
#include "internal.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>

static locale_t c_locale;
static void (*common_behaviour)(struct call *);

static void start(void) {
    /* Numbers in scripts and in the log have a decimal point, whatever the program's locale is. */
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t programs = uselocale(c_locale);
    for (size_t at = 0; at < fake_library.function_count; at++) {
        struct function *function = &fake_library.functions[at];
        for (const struct behaviour *behaviour = fake_behaviours; behaviour->family; behaviour++)
            if (!strcmp(behaviour->family, function->family)) function->behaviour = behaviour->run;
        for (const struct parameter *own = function->parameters; own < function->parameters + function->parameter_count;
             own++) {
            if (!own->room_function) continue;
            own->room_function->reports_size = true;
            own->room_function->default_size |= own->shape == TEXT;
        }
    }
    open_log();
    read_scripts();
    for (struct function *it = fake_library.functions; it < fake_library.functions + fake_library.function_count; it++)
        it->reported_size = it->default_size;
    for (const struct behaviour *behaviour = fake_behaviours; behaviour->family; behaviour++)
        if (!strcmp(behaviour->family, "*")) common_behaviour = behaviour->run;
    uselocale(programs);
}

/* A bad script stops the program as soon as it loads the fake. Another library's constructor may call earlier still. */
__attribute__((constructor)) static void start_once(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

static bool meets(const struct value *condition, const struct parameter *parameter, const void *given) {
    if (parameter->type->kind == STRING && *(char **)condition->bytes && *(char *const *)given)
        return !strcmp(*(char **)condition->bytes, *(char *const *)given);
    for (size_t at = 0; at < parameter->type->size; at++)
        if ((((const unsigned char *)given)[at] ^ condition->bytes[at]) & condition->mask[at]) return false;
    return true;
}

/* Also counts the call, if it meets the rule's conditions. */
static bool applies(const struct binding *binding, const struct call *call) {
    for (int at = 0; at < call->function->parameter_count; at++) {
        const struct value *condition = &binding->conditions[at];
        if (condition->bytes && !meets(condition, &call->function->parameters[at], call->arguments[at])) return false;
    }
    struct rule *rule = binding->rule;
    uint64_t number = __atomic_add_fetch(&rule->calls, 1, __ATOMIC_RELAXED);
    for (size_t at = 0; at < rule->number_count; at++)
        if (rule->numbers[at] == number) return true;
    return !rule->numbers && number >= rule->from;
}

static void apply_rules(struct call *call) {
    const struct function *function = call->function;
    bool is_failed_by_default = false;
    for (const struct binding *binding = function->bindings; binding; binding = binding->next) {
        if (!applies(binding, call)) continue;
        bool is_users = binding->rule->is_users;
        if (binding->rule->error_number) call->error_number = binding->rule->error_number;
        apply_value(&call->result, function->returns, &binding->result, is_users);
        for (int at = 0; at < function->parameter_count; at++) {
            apply_value(&call->outputs[at], function->parameters[at].target, &binding->outputs[at], is_users);
            /* A user who gives an answer means the call to succeed, even if it fails by default. */
            if (is_users && binding->outputs[at].bytes && is_failed_by_default)
                set_status_code(call, fake_library.success);
        }
        is_failed_by_default |= !is_users && binding->result.bytes;
    }
}

/* Where the status code lies in the result. */
static struct field status_code(void) {
    const struct field *field = fake_library.status_field;
    return field ? *field : (struct field){.type = fake_library.status};
}

bool has_failed(const struct call *call) {
    if (!fake_library.status || call->function->returns != fake_library.status) return false;
    struct field code = status_code();
    return read_number(code.type, call->result.value.bytes, code.bit_offset, code.bit_width) != fake_library.success;
}

void set_status_code(struct call *call, long long value) {
    if (call->result.is_users || !fake_library.status || call->function->returns != fake_library.status) return;
    struct field code = status_code();
    set_bits(&call->result.value, code.bit_offset, code.bit_width ? code.bit_width : code.type->size * 8, value);
}

static void release(struct output *output) {
    free(output->value.bytes);
    free(output->value.mask);
    free(output->users.bytes);
    free(output->users.mask);
}

void fake_call(struct function *function, void **arguments, void *result) {
    int callers_error = errno;
    start_once();
    struct output outputs[function->parameter_count + 1];
    memset(outputs, 0, sizeof outputs);
    struct call call = {
        .function = function, .arguments = arguments, .outputs = outputs, .error_number = callers_error};

    if (function->returns) set_default(&call, &call.result.value, function->returns, 0);
    set_status_code(&call, fake_library.success);
    measure_outputs(&call);
    stage_defaults(&call);
    apply_rules(&call);
    if (common_behaviour && !has_failed(&call)) common_behaviour(&call);
    if (function->behaviour && !has_failed(&call)) function->behaviour(&call);
    settle_outputs(&call);

    /* The line comes first, so that the log ends with the call in which the program crashes. */
    locale_t programs = uselocale(c_locale);
    log_call(&call);
    uselocale(programs);
    write_outputs(&call);

    if (function->returns) memcpy(result, call.result.value.bytes, function->returns->size);
    release(&call.result);
    for (int at = 0; at < function->parameter_count; at++) release(&outputs[at]);
    errno = call.error_number;
}
