/* What the common files of every fake share with each other. */
#ifndef INTERNAL_H
#define INTERNAL_H

#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fake.h"

/* toml.c */

enum node_kind { TABLE_NODE, ARRAY_NODE, STRING_NODE, INTEGER_NODE, FLOAT_NODE, BOOLEAN_NODE };

struct node {
    enum node_kind kind;
    int line;
    /* Its key in the table that holds it. */
    const char *key;
    struct node *first, *last, *next;
    size_t count;
    /* A string, which may hold zero bytes, and its length. */
    const char *text;
    size_t length;
    __int128 integer;
    double real;
    /* Whether a header or a value has defined the table, so that no header may define it again. */
    bool is_defined;
};

struct node *parse_toml(const char *file, const char *text, size_t length);

/* support.c */

/* Prints the message, with the place if `file` is not null, and ends the process with code 2. */
__attribute__((noreturn, format(printf, 3, 4))) void stop(const char *file, int line, const char *format, ...);
void *allocate(size_t count, size_t size);
/* Memory that is never freed stays reachable, so that the program's leak checker does not report it. */
void *keep(void *memory);
void *lasting_memory(size_t count, size_t size);
/* Keeps the memory and returns it. If the same bytes were kept before, it frees the memory and returns those. */
void *keep_once(void *memory, size_t size);
uint64_t read_bits(const void *bytes, size_t offset, size_t width);
void write_bits(void *bytes, size_t offset, size_t width, uint64_t value);
/* The integer or address of this type that starts `offset` bits in. A `width` of 0 means the whole type. */
__int128 read_number(const struct type *, const void *bytes, size_t offset, size_t width);
const struct constant *find_constant(const char *name);
const char *enumerator_name(const struct type *, __int128 value);

/* values.c */

/* Some elements of one type. Only the bits that are set in `mask` have a value. */
struct value {
    size_t count;
    unsigned char *bytes, *mask;
    /* Whether a number stands for a buffer of bytes, which then takes as many of its bytes as fit. */
    bool is_number;
    bool is_string;
};

/* Why a script's entry does not fit. */
struct misfit {
    int line;
    char message[512];
    /* Whether the cause is a name that this release lacks. */
    bool is_unknown_name;
};

__attribute__((format(printf, 3, 4))) bool reject(struct misfit *, const struct node *, const char *format, ...);
void grow_value(struct value *, const struct type *, size_t count);
void set_bits(struct value *, size_t offset, size_t width, uint64_t bits);
bool encode_one(struct value *, const struct type *, const struct node *, struct misfit *);
bool encode_many(struct value *, const struct type *, const struct node *, struct misfit *);
bool encode_status(struct value *, const struct node *, struct misfit *);

/* script.c */

/* One table of a script. */
struct rule {
    bool is_users;
    /* It applies to the calls that `numbers` lists, or else to those from `from` on. */
    uint64_t *numbers, from;
    size_t number_count;
    int error_number;
    /* How many calls have met its `when`. */
    uint64_t calls;
};

/* A rule, with its values laid out for one symbol. */
struct binding {
    struct rule *rule;
    struct value result;
    /* One of each for every parameter. A `count` of 0 and no bytes mean that the rule has none. */
    struct value *conditions, *outputs;
    struct binding *next;
};

void read_scripts(void);
/* The parameter in which a function tells the size of another's output. */
int size_parameter(const struct function *);

/* call.c, outputs.c and writing.c */

struct output {
    struct value value;
    /* Whether a script or a behaviour has set it, and whether that was the user's script. */
    bool is_set, is_users;
    /* The part of the value that the user's script has set. */
    struct value users;
    /* Whether it is written even if the call fails. */
    bool survives_failure;
    /* The caller's memory, and how many elements fit there. */
    unsigned char *memory;
    size_t room;
    /* How many elements are written, and how many bytes of each. */
    size_t written, size;
    /* The caller's array behind `array_field`, and the bytes of it that are written. */
    unsigned char *array;
    size_t array_size;
};

struct call {
    struct function *function;
    void **arguments;
    struct output result, *outputs;
    int error_number;
};

bool has_failed(const struct call *);
void set_status_code(struct call *, long long code);
uint64_t default_bits(const struct call *, const struct type *);
void set_default(const struct call *, struct value *, const struct type *, size_t element);
void apply_value(struct output *, const struct type *, const struct value *, bool is_users);
void measure_outputs(struct call *);
void stage_defaults(struct call *);
void settle_outputs(struct call *);
void write_outputs(struct call *);

/* log.c */

void open_log(void);
/* Copies the caller's memory. While there is a log, it returns false for a bad address in place of crashing, so that
 * the call's line is still written. */
bool peek(void *to, const void *from, size_t size);
void log_call(const struct call *);

#endif
