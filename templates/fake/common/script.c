/* Reads the library's defaults and the user's script, and binds each rule to the symbols that it names. */
#include "internal.h"

#include <errno.h>
#include <iconv.h>

#define FORMAT 1
#define MOST_BYTES (16 << 20)

struct script {
    const char *file;
    bool is_users;
};

#define FAIL(script, node, ...) stop((script)->file, (node)->line, __VA_ARGS__)

static bool is_listed(const char *name, const char *const *names) {
    while (*names && strcmp(*names, name)) names++;
    return *names;
}

bool has_name(const struct function *function, const char *name) { return is_listed(name, function->names); }

static const struct node *child_named(const struct node *table, const char *key) {
    const struct node *child = table->first;
    while (child && strcmp(child->key, key)) child = child->next;
    return child;
}

static const struct parameter *find_parameter(const struct function *function, const struct node *node,
                                              struct misfit *misfit) {
    char names[320] = "";
    for (int at = 0; at < function->parameter_count; at++) {
        const struct parameter *parameter = &function->parameters[at];
        if (!strcmp(parameter->name, node->key)) return parameter;
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", at ? ", " : "", parameter->name);
    }
    reject(misfit, node, "`%s` has no parameter `%s` in %s. It has: %s", function->name, node->key, fake_library.title,
           *names ? names : "none");
    return NULL;
}

static bool bind_condition(struct value *value, const struct parameter *parameter, const struct node *node,
                           struct misfit *misfit) {
    if (parameter->type->kind == STRING && parameter->access == WRITES && node->kind == STRING_NODE)
        return reject(misfit, node, "`%s` is an output, so it has no text to compare", parameter->name);
    return encode_one(value, parameter->type, node, misfit);
}

static bool bind_output(struct value *value, const struct parameter *parameter, const struct node *node,
                        struct misfit *misfit) {
    if (parameter->access == NO_ACCESS || parameter->access == READS || parameter->access == READS_STRING)
        return reject(misfit, node, "`%s` is not an output", parameter->name);
    bool is_array = parameter->access == UNKNOWN_ACCESS && node->kind == ARRAY_NODE && parameter->target->kind != ARRAY;
    if (parameter->shape == ONE && !is_array) return encode_one(value, parameter->target, node, misfit);
    if (!encode_many(value, parameter->target, node, misfit)) return false;
    if (value->is_number && parameter->access == UNKNOWN_ACCESS)
        return reject(misfit, node, "the size of `%s` is not known, so give it an array of bytes", parameter->name);
    if (parameter->room && !value->is_number && value->count > parameter->room)
        return reject(misfit, node, "%zu elements do not fit in `%s`, which has %zu", value->count, parameter->name,
                      parameter->room);
    return true;
}

static void keep_value(const struct value *value) {
    keep(value->bytes);
    keep(value->mask);
}

/* Lays out each entry of `when` or `outputs`. With `skips`, an entry that does not fit is left out. */
static bool bind_parameters(struct value *values, const struct function *function, const struct node *table,
                            bool (*bind)(struct value *, const struct parameter *, const struct node *,
                                         struct misfit *),
                            bool skips, struct misfit *misfit) {
    if (table && table->kind != TABLE_NODE)
        return reject(misfit, table, "`%s` takes a parameter's name, as in `%s.NAME = 1`", table->key, table->key);
    for (const struct node *node = table ? table->first : NULL; node; node = node->next) {
        const struct parameter *parameter = find_parameter(function, node, misfit);
        struct value value = {0};
        bool fits = parameter && bind(&value, parameter, node, misfit);
        keep_value(&value);
        if (fits) values[parameter - function->parameters] = value;
        else if (!skips) return false;
    }
    return true;
}

static bool bind_result(struct value *value, const struct function *function, const struct node *table,
                        struct misfit *misfit) {
    const struct node *status = child_named(table, "status"), *returns = child_named(table, "returns");
    const struct node *node = returns ? returns : status;
    if (!node) return true;
    if (status && returns) return reject(misfit, node, "`status` and `returns` set the same value, so give only one");
    if (!function->returns) return reject(misfit, node, "`%s` returns nothing", function->name);
    if (function->returns == fake_library.status) return encode_status(value, node, misfit);
    return encode_one(value, function->returns, node, misfit);
}

static struct binding *bind_rule(struct rule *rule, const struct function *function, const struct node *table,
                                 bool skips, struct misfit *misfit) {
    struct binding *binding = lasting_memory(1, sizeof *binding);
    binding->rule = rule;
    binding->conditions = lasting_memory(function->parameter_count, sizeof(struct value));
    binding->outputs = lasting_memory(function->parameter_count, sizeof(struct value));
    bool fits =
        bind_parameters(binding->conditions, function, child_named(table, "when"), bind_condition, false, misfit) &&
        bind_parameters(binding->outputs, function, child_named(table, "outputs"), bind_output, skips, misfit) &&
        bind_result(&binding->result, function, table, misfit);
    keep_value(&binding->result);
    return fits ? binding : NULL;
}

static void add_binding(struct function *function, struct binding *binding) {
    *(function->last_binding ? &function->last_binding->next : &function->bindings) = binding;
    function->last_binding = binding;
    /* The function that tells an output's size makes room for the largest value that a script gives it. */
    for (int at = 0; at < function->parameter_count; at++) {
        const struct parameter *parameter = &function->parameters[at];
        uint64_t size = binding->outputs[at].count + (parameter->shape == TEXT);
        if (parameter->room_function && parameter->room_function->default_size < size)
            parameter->room_function->default_size = size;
    }
}

static uint64_t positive_number(const struct script *script, const struct node *node, const char *key) {
    if (node->kind != INTEGER_NODE || node->integer < 1 || node->integer > INT64_MAX)
        FAIL(script, node, "`%s` takes a whole number, from 1 on", key);
    return node->integer;
}

static struct rule *read_rule(const struct script *script, const struct node *table) {
    static const char *const keys[] = {"call", "from", "when", "status", "returns", "outputs", "errno", NULL};
    for (const struct node *node = table->first; node; node = node->next)
        if (!is_listed(node->key, keys))
            FAIL(script, node, "unknown key `%s`. Use one of: call, from, when, status, returns, outputs, errno",
                 node->key);
    struct rule *rule = lasting_memory(1, sizeof *rule);
    const struct node *call = child_named(table, "call"), *from = child_named(table, "from"),
                      *error = child_named(table, "errno");
    if (call && from) FAIL(script, from, "a rule has either `call` or `from`");
    if (call) {
        bool is_list = call->kind == ARRAY_NODE && call->count;
        rule->numbers = lasting_memory(is_list ? call->count : 1, sizeof *rule->numbers);
        for (const struct node *node = is_list ? call->first : call; node; node = is_list ? node->next : NULL)
            rule->numbers[rule->number_count++] = positive_number(script, node, "call");
    }
    rule->is_users = script->is_users;
    rule->from = from ? positive_number(script, from, "from") : 1;
    rule->error_number = error ? positive_number(script, error, "errno") : 0;
    return rule;
}

/* A name may cover several symbols with different parameters, so a rule must fit only one of them in full. */
static void add_rule(const struct script *script, const struct node *entry, const struct node *table) {
    struct rule *rule = read_rule(script, table);
    struct function *functions = fake_library.functions, *end = functions + fake_library.function_count;
    struct misfit shown = {.is_unknown_name = true}, misfit;
    reject(&shown, entry, "%s has no function `%s`", fake_library.title, entry->key);
    bool fits = false, is_documented = false;
    for (struct function *function = functions; function < end && !fits; function++) {
        if (!has_name(function, entry->key)) continue;
        misfit = (struct misfit){0};
        fits = bind_rule(rule, function, table, false, &misfit);
        if (!is_documented) shown = misfit;
        is_documented |= !strcmp(function->name, entry->key);
    }
    /* The defaults serve every release, so they may name what this one lacks. */
    if (!fits && !script->is_users && shown.is_unknown_name) return;
    if (!fits) stop(script->file, shown.line, "%s", shown.message);
    for (struct function *function = functions; function < end; function++) {
        struct binding *binding =
            has_name(function, entry->key) ? bind_rule(rule, function, table, true, &misfit) : NULL;
        if (binding) add_binding(function, binding);
    }
}

/* A narrower rule is applied after a wider one, and so overrides it wherever it stands in the script. */
enum { RANKS = 6 };
static int rank(const struct node *table) {
    return (child_named(table, "call") ? 4 : child_named(table, "from") ? 2 : 0) + !!child_named(table, "when");
}

static void stop_outside_rule(const struct script *script, const struct node *node) {
    FAIL(script, node, "`%s` needs a library and a function: write `[LIBRARY.FUNCTION]` above it", node->key);
}

static void add_rules(const struct script *script, const struct node *library) {
    for (int wanted = 0; wanted < RANKS; wanted++) {
        for (const struct node *entry = library->first; entry; entry = entry->next) {
            bool is_list = entry->kind == ARRAY_NODE;
            for (const struct node *table = is_list ? entry->first : entry; table;
                 table = is_list ? table->next : NULL) {
                if (table->kind != TABLE_NODE) stop_outside_rule(script, entry);
                if (rank(table) == wanted) add_rule(script, entry, table);
            }
        }
    }
}

static struct function *find_function(const char *name) {
    for (size_t at = 0; at < fake_library.function_count; at++)
        if (has_name(&fake_library.functions[at], name)) return &fake_library.functions[at];
    return NULL;
}

/* Any other library's table is left to its own fake, which may be of another project. */
static void check_other_library(const struct script *script, const struct node *library) {
    if (find_function(library->key))
        FAIL(script, library, "`%s` is not a library. A rule's header names the library first: `[%s.%s]`", library->key,
             fake_library.name, library->key);
    if (library->kind != TABLE_NODE) stop_outside_rule(script, library);
    for (const struct node *entry = library->first; entry; entry = entry->next) {
        if (entry->kind != TABLE_NODE && entry->kind != ARRAY_NODE) stop_outside_rule(script, entry);
        if (find_function(entry->key))
            FAIL(script, entry, "`%s` is a function of `%s`, not of `%s`", entry->key, fake_library.name, library->key);
    }
}

static void add_script(const struct script *script, const char *text, size_t length) {
    const struct node *root = parse_toml(script->file, text, length);
    const struct node *format = child_named(root, "format");
    if (format && (format->kind != INTEGER_NODE || format->integer != FORMAT))
        FAIL(script, format,
             "this fake reads scripts of format %d. Build it with a newer cybind, or correct the number", FORMAT);
    for (const struct node *node = root->first; node; node = node->next) {
        if (!strcmp(node->key, fake_library.name) && node->kind == TABLE_NODE) add_rules(script, node);
        else if (node != format) check_other_library(script, node);
    }
}

/* The file's text as UTF-8, followed by a zero byte. */
static char *read_text(const char *path, size_t *length) {
    char *bytes = allocate(MOST_BYTES + 2, 1);
    FILE *file = fopen(path, "re");
    *length = file ? fread(bytes, 1, MOST_BYTES + 1, file) : 0;
    if (!file || ferror(file))
        stop(NULL, 0, "cannot read the script %s, which CYBIND_FAKE_SCRIPT names: %s", path, strerror(errno));
    if (*length > MOST_BYTES) stop(NULL, 0, "the script %s is over the limit of %d MiB", path, MOST_BYTES >> 20);
    fclose(file);
    if (memcmp(bytes, "\xff\xfe", 2) && memcmp(bytes, "\xfe\xff", 2)) return bytes;

    size_t room = 2 * *length;
    char *text = allocate(room + 1, 1), *from = bytes, *to = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1 || iconv(converter, &from, length, &to, &room) == (size_t)-1)
        stop(NULL, 0, "cannot read the script %s as UTF-16: %s", path, strerror(errno));
    iconv_close(converter);
    free(bytes);
    *length = to - text;
    return text;
}

int size_parameter(const struct function *function) {
    int position = function->parameter_count;
    while (position && function->parameters[position - 1].access != WRITES) position--;
    return position;
}

void read_scripts(void) {
    add_script(&(struct script){"[library.version]", false}, fake_library.version_script,
               strlen(fake_library.version_script));
    add_script(&(struct script){fake_library.defaults_name, false}, fake_library.defaults,
               strlen(fake_library.defaults));
    const char *path = getenv("CYBIND_FAKE_SCRIPT");
    if (!path || !*path) return;
    size_t length;
    char *text = read_text(path, &length);
    add_script(&(struct script){path, true}, text, length);
    free(text);
}

uint64_t scripted_output(const char *name, int position) {
    const struct function *function = find_function(name);
    uint64_t number = 0;
    for (const struct binding *binding = function ? function->bindings : NULL; binding; binding = binding->next) {
        const struct value *value = &binding->outputs[position - 1];
        if (value->bytes && !binding->rule->numbers && binding->rule->from == 1)
            number = read_number(function->parameters[position - 1].target, value->bytes, 0, 0);
    }
    return number;
}
