/* Reads TOML, except for dates and times. A fake needs nothing but the C library, so it has a reader of its own. */
#include "internal.h"

#define DEEPEST 64

struct parser {
    const char *file, *at, *end;
    int line, depth;
};

#define FAIL(parser, ...) stop((parser)->file, (parser)->line, __VA_ARGS__)

static struct node *parse_value(struct parser *);

static bool is_one_of(char letter, const char *letters) { return letter && strchr(letters, letter); }

/* The text ends with a zero byte, so no comparison runs past it. */
static bool take(struct parser *parser, const char *text) {
    if (strncmp(parser->at, text, strlen(text))) return false;
    parser->at += strlen(text);
    return true;
}

static bool take_newline(struct parser *parser) {
    if (!take(parser, "\r\n") && !take(parser, "\n") && !take(parser, "\r")) return false;
    parser->line++;
    return true;
}

static void skip_spaces(struct parser *parser) { parser->at += strspn(parser->at, " \t"); }

static void skip_comment(struct parser *parser) {
    skip_spaces(parser);
    if (*parser->at == '#') parser->at += strcspn(parser->at, "\r\n");
}

static void skip_blank_lines(struct parser *parser) {
    do skip_comment(parser);
    while (take_newline(parser));
}

static struct node *new_node(struct parser *parser, enum node_kind kind) {
    struct node *node = lasting_memory(1, sizeof *node);
    node->kind = kind;
    node->line = parser->line;
    return node;
}

static struct node *append(struct node *parent, const char *key, struct node *child) {
    child->key = key;
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->count++;
    return parent->last = child;
}

static struct node *find(struct node *table, const char *key) {
    struct node *child = table->first;
    while (child && strcmp(child->key, key)) child = child->next;
    return child;
}

static void parse_escape(struct parser *parser, FILE *out) {
    static const char letters[] = "btnfre\"\\", meanings[] = "\b\t\n\f\r\033\"\\";
    char letter = *parser->at++;
    if (is_one_of(letter, letters)) {
        fputc(meanings[strchr(letters, letter) - letters], out);
        return;
    }
    size_t count = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (!count || strspn(parser->at, "0123456789abcdefABCDEF") < count)
        FAIL(parser, "this string has an invalid escape. Write a backslash as `\\\\`");
    char digits[9] = {0};
    unsigned long code = strtoul(memcpy(digits, parser->at, count), NULL, 16);
    parser->at += count;
    if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) FAIL(parser, "`\\%c%s` is no character", letter, digits);
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    fputc(following ? (0xff80 >> following & 0xff) | code >> 6 * following : code, out);
    while (following--) fputc(0x80 | (code >> 6 * following & 0x3f), out);
}

static struct node *parse_string(struct parser *parser) {
    struct node *node = new_node(parser, STRING_NODE);
    const char quote[] = {*parser->at, 0};
    size_t quotes = strspn(parser->at, quote) >= 3 ? 3 : 1;
    parser->at += quotes;
    if (quotes == 3) take_newline(parser);
    char *text;
    FILE *out = open_memstream(&text, &node->length);
    /* A string of several lines may end with one or two quotes of its own. */
    for (size_t run; (run = strspn(parser->at, quote)) < quotes || (quotes == 3 && run > 3);) {
        if (!*parser->at || (quotes == 1 && is_one_of(*parser->at, "\r\n")))
            stop(parser->file, node->line, "this string has no closing quote");
        if (take_newline(parser)) {
            fputc('\n', out);
        } else if (*quote != '"' || !take(parser, "\\")) {
            fputc(*parser->at++, out);
        } else if (quotes == 3 && is_one_of(parser->at[strspn(parser->at, " \t")], "\r\n")) {
            do skip_spaces(parser);
            while (take_newline(parser));
        } else {
            parse_escape(parser, out);
        }
    }
    parser->at += quotes;
    fclose(out);
    node->text = keep(text);
    return node;
}

static const char *parse_key(struct parser *parser) {
    skip_spaces(parser);
    size_t length = strspn(parser->at, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-");
    if (!length && !is_one_of(*parser->at, "\"'")) FAIL(parser, "a key is expected here");
    const char *key = length ? keep(strndup(parser->at, length)) : parse_string(parser)->text;
    parser->at += length;
    skip_spaces(parser);
    return key;
}

/* Reads a dotted key. It gives the table that the last part belongs to, and leaves that part in `key`. */
static struct node *parse_path(struct parser *parser, struct node *table, const char **key) {
    int depth = parser->depth;
    for (*key = parse_key(parser); take(parser, "."); *key = parse_key(parser)) {
        if (++depth > DEEPEST) FAIL(parser, "this key has too many parts");
        struct node *child = find(table, *key);
        if (!child) child = append(table, *key, new_node(parser, TABLE_NODE));
        table = child->kind == ARRAY_NODE && child->last ? child->last : child;
        if (table->kind != TABLE_NODE) FAIL(parser, "`%s` is already a value, on line %d", *key, child->line);
    }
    return table;
}

static void parse_pair(struct parser *parser, struct node *table) {
    const char *key;
    table = parse_path(parser, table, &key);
    if (!take(parser, "=")) FAIL(parser, "`=` is expected after `%s`", key);
    struct node *earlier = find(table, key);
    if (earlier) FAIL(parser, "`%s` is already set, on line %d", key, earlier->line);
    skip_spaces(parser);
    append(table, key, parse_value(parser));
}

/* An array or an inline table, after its opening bracket. */
static struct node *parse_list(struct parser *parser, enum node_kind kind, const char *closing) {
    struct node *list = new_node(parser, kind);
    list->is_defined = true;
    if (++parser->depth > DEEPEST) FAIL(parser, "these values are nested too deeply");
    for (skip_blank_lines(parser); !take(parser, closing); skip_blank_lines(parser)) {
        if (parser->at == parser->end) stop(parser->file, list->line, "this value has no closing `%s`", closing);
        if (kind == TABLE_NODE) parse_pair(parser, list);
        else append(list, NULL, parse_value(parser));
        skip_blank_lines(parser);
        if (!take(parser, ",") && *parser->at != *closing)
            stop(parser->file, list->last ? list->last->line : list->line, "`,` or `%s` is expected", closing);
    }
    parser->depth--;
    return list;
}

static bool read_integer(const char *digits, __int128 *value) {
    bool is_negative = *digits == '-';
    digits += is_one_of(*digits, "+-");
    int base = *digits != '0' ? 10 : digits[1] == 'x' ? 16 : digits[1] == 'o' ? 8 : digits[1] == 'b' ? 2 : 10;
    if (base != 10) digits += 2;
    if (!*digits) return false;
    for (*value = 0; *digits; digits++) {
        int digit = is_one_of(*digits, "0123456789")     ? *digits - '0'
                    : is_one_of(*digits, "abcdefABCDEF") ? (*digits | 0x20) - 'a' + 10
                                                         : base;
        if (digit >= base) return false;
        /* A number this large fits no type, which is reported once the type is known. */
        if (*value <= UINT64_MAX) *value = *value * base + digit;
    }
    if (is_negative) *value = -*value;
    return true;
}

static struct node *parse_word(struct parser *parser) {
    struct node *node = new_node(parser, INTEGER_NODE);
    size_t length = strcspn(parser->at, " \t\r\n,]}#"), kept = 0;
    char *word = allocate(length + 1, 1), *end;
    for (size_t at = 0; at < length; at++)
        if (parser->at[at] != '_') word[kept++] = parser->at[at];
    if (!strcmp(word, "true") || !strcmp(word, "false")) {
        node->kind = BOOLEAN_NODE;
        node->integer = *word == 't';
    } else if (!read_integer(word, &node->integer)) {
        node->kind = FLOAT_NODE;
        node->real = strtod(word, &end);
        if (!length) FAIL(parser, "a value is expected here");
        if (*end || end == word)
            FAIL(parser, "`%.*s` is not a value. Put a name or a text in quotes", (int)length, parser->at);
    }
    parser->at += length;
    free(word);
    return node;
}

static struct node *parse_value(struct parser *parser) {
    if (is_one_of(*parser->at, "\"'")) return parse_string(parser);
    if (take(parser, "[")) return parse_list(parser, ARRAY_NODE, "]");
    if (take(parser, "{")) return parse_list(parser, TABLE_NODE, "}");
    return parse_word(parser);
}

/* Reads `[table]` or `[[table]]` after its first bracket, and gives the table that the next lines fill. */
static struct node *parse_header(struct parser *parser, struct node *root) {
    bool is_array = take(parser, "[");
    const char *key;
    struct node *parent = parse_path(parser, root, &key), *node = find(parent, key);
    if (!take(parser, is_array ? "]]" : "]")) FAIL(parser, "this header has no closing `%s`", is_array ? "]]" : "]");
    enum node_kind kind = is_array ? ARRAY_NODE : TABLE_NODE;
    if (node && (node->kind != kind || node->is_defined))
        FAIL(parser, "`%s` is already defined, on line %d. For several tables, give each header `[[ ]]`", key,
             node->line);
    if (!node) node = append(parent, key, new_node(parser, kind));
    if (is_array) node = append(node, NULL, new_node(parser, TABLE_NODE));
    node->is_defined = true;
    return node;
}

struct node *parse_toml(const char *file, const char *text, size_t length) {
    struct parser parser = {file, text, text + length, 1, 0};
    struct node *root = new_node(&parser, TABLE_NODE), *table = root;
    take(&parser, "\xef\xbb\xbf");
    for (skip_blank_lines(&parser); parser.at < parser.end; skip_blank_lines(&parser)) {
        if (take(&parser, "[")) table = parse_header(&parser, root);
        else parse_pair(&parser, table);
        skip_comment(&parser);
        if (parser.at < parser.end && !take_newline(&parser)) FAIL(&parser, "the line should end after its value");
    }
    return root;
}
