/* What a fake knows of its library, and what a library's own C code may do with a call.
 *
 * `cybind fake` writes the tables and one small function for each symbol. That function passes the addresses of its
 * arguments to `fake_call`, in call.c, which does the rest. */
#ifndef FAKE_H
#define FAKE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct call;

enum kind {
    SIGNED,
    UNSIGNED,
    CHARACTER,
    BOOLEAN,
    FLOATING,
    /* An address or a number that only the library gives a meaning. */
    HANDLE,
    STRING,
    /* The address of an object that the caller may read. `count` is the object's size. */
    POINTER,
    CALLBACK,
    ARRAY,
    STRUCT,
    /* A union's members share their bytes, so the log shows only the bytes. */
    UNION,
};

struct constant {
    const char *name;
    long long value;
    /* The name of an enumerator's enum. It is null for a macro. */
    const char *of_enum;
};

struct field {
    const char *name;
    const struct type *type;
    size_t bit_offset, bit_width;
};

struct version {
    uint32_t number;
    size_t size;
};

struct type {
    const char *name;
    enum kind kind;
    size_t size;
    /* The number of elements or fields. For a string, it is 1 unless the characters are `const`. */
    size_t count;
    const struct type *element;
    const struct field *fields;
    /* For an enum, the name under which `constants` lists its enumerators. */
    const char *enum_name;
    /* The fields by which the caller says which struct it has. */
    const struct field *size_field, *version_field;
    /* The versions of the struct that this release has. The list ends with a size of 0. */
    const struct version *versions;
};

/* What the function does with the memory that a parameter points to. */
enum access {
    /* The parameter is a value, or an address that means nothing on the host. */
    NO_ACCESS,
    /* The fake leaves the memory alone unless a script gives it a value. */
    UNKNOWN_ACCESS,
    READS_STRING,
    READS,
    UPDATES,
    WRITES,
    /* The function stores the address of an array of its own. */
    LENDS,
};

enum shape {
    ONE,
    /* Every element that there is room for is written. */
    FULL,
    /* As `FULL`, with a final zero. */
    TEXT,
    /* The function has some number of elements, and writes as many of them as there is room for. */
    COUNTED,
};

/* A parameter is named by its position from 1, so that 0 can mean none. */
struct parameter {
    const char *name;
    const struct type *type;
    enum access access;
    enum shape shape;
    /* The type of the value or the elements behind the pointer. */
    const struct type *target;
    /* There is room for as many elements as `room_parameter` or `room_function` says, or else for `room`. */
    size_t room;
    int room_parameter;
    struct function *room_function;
    /* The parameter that gets the number of elements. */
    int count_parameter;
    /* Whether too little room is the library's `too_small` failure. */
    bool needs_room;
    /* The parameter that says how many bytes the output may take. */
    int limit_parameter;
    /* In a list, the elements after the last one have the value `filler`. */
    bool is_list;
    long long filler;
    /* For a struct that points to an array which the function fills, that field and the one that counts the elements.
     */
    const struct field *array_field, *count_field;
};

struct function {
    const char *symbol;
    /* The documented name, and that name without a suffix such as `_v2`. */
    const char *name, *family;
    /* The spec's variant that the symbol belongs to, or null. */
    const char *variant;
    /* Every name by which a script can mean the symbol. The list ends with null. */
    const char *const *names;
    /* The first release that declares the symbol. Both are 0 if the oldest known release does. */
    int since_major, since_minor;
    void (*address)(void);
    /* It is null for `void`. */
    const struct type *returns;
    int parameter_count;
    const struct parameter *parameters;

    /* The rest is filled in while the program runs. */
    struct binding *bindings, *last_binding;
    void (*behaviour)(struct call *);
    /* For a function that tells the size of another's output: what it tells by default, and what it last told. */
    uint64_t default_size, reported_size;
    bool reports_size;
};

struct library {
    /* The spec's name, the soname, and a title such as `CUDA 12.2.2`. */
    const char *name, *file, *title;
    int major, minor;
    /* Its position among the project's libraries, which keeps the handles of two fakes apart. */
    int position;
    struct function *functions;
    size_t function_count;
    /* The list ends with a null name. */
    const struct constant *constants;
    /* The status type, its field with the code if it is a struct, and the codes that the spec names. */
    const struct type *status;
    const struct field *status_field;
    long long success, too_small, wrong_version;
    /* The script that reports the version, the one with the library's other defaults, and the latter's file. */
    const char *version_script, *defaults, *defaults_name;
};

extern const struct library fake_library;

void fake_call(struct function *function, void **arguments, void *result);

/* A library's own code lists what it adds to the functions of each family. The list ends with a null name.
 * A behaviour runs after the scripts, and only if they let the call succeed. It never overrides the user's script. One
 * for the family "*" runs first, for every function. */
struct behaviour {
    const char *family;
    void (*run)(struct call *);
};
extern const struct behaviour fake_behaviours[];

/* These take a parameter's position from 1, and work on integers, handles and addresses. */
uint64_t argument(const struct call *, int position);
uint64_t output(const struct call *, int position);
void set_output(struct call *, int position, uint64_t value);
__attribute__((format(printf, 3, 4))) void set_text(struct call *, int position, const char *format, ...);
void set_bytes(struct call *, int position, const void *bytes, size_t size);
void set_result(struct call *, uint64_t value);
void set_status(struct call *, const char *enumerator);
int argument_count(const struct call *);
const char *parameter_type(const struct call *, int position);
/* These work on one element of the struct or array that a parameter is or points to. A path such as "u.size" names the
 * field. A field that this release lacks reads as 0, and is not set. */
uint64_t input_field(const struct call *, int position, size_t element, const char *path);
void set_field(struct call *, int position, size_t element, const char *path, uint64_t value);
void set_text_field(struct call *, int position, const char *path, const char *text);
bool has_name(const struct function *, const char *name);

/* What the scripts make every call of a function write to one output. */
uint64_t scripted_output(const char *function, int position);
long long constant_value(const char *name);

/* A handle that no other call has got. */
uint64_t new_handle(void);
/* A handle that is the same for the same number. */
uint64_t numbered_handle(uint32_t number);
/* The number that `numbered_handle` was given. */
uint32_t handle_number(uint64_t handle);
/* The start of a range of addresses that no other call has got. No memory is behind them. */
uint64_t new_addresses(uint64_t size);
bool is_fake_address(uint64_t address);

/* Behaviours for a function whose first parameter gets an address, and whose second is a size. The first gives a range
 * of addresses. The second gives real memory, and returns false if the host has none. */
void allocate_addresses(struct call *);
bool allocate_memory(struct call *);
/* The behaviour of `f(&address, &pitch, width, height)`. */
void allocate_rows(struct call *);
/* Frees the first argument, if `allocate_memory` gave it. */
void free_memory(struct call *);

#endif
