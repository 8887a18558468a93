#include "config.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"
#include "platform.h"
#include "toml.h"

#define CODEX_TABLE "sandbox_workspace_write"
#define BACKSLASH_ADVICE                                                                           \
    "in double quotes TOML reads a backslash as an escape, so put a Windows path in single "       \
    "quotes, as in 'D:\\cache'"

enum { SIZE_LIMIT = 1024 * 1024, PATH_LIMIT = 32768 * 3, NO_SETTING = -1 };

typedef struct config_key {
    const char *table, *name;
    toml_kind kind; /* a list holds strings */
    int setting;
} config_key;

static const config_key mode_key = {"", "sandbox_mode", TOML_IS_STRING, CORDON_MODE};
static const config_key known_keys[] = {
    {CODEX_TABLE, "writable_roots", TOML_IS_LIST, CORDON_WRITE},
    {CODEX_TABLE, "network_access", TOML_IS_BOOLEAN, CORDON_NETWORK},
    /* The shared temp folders are never writable, so these two have nothing to exclude. */
    {CODEX_TABLE, "exclude_tmpdir_env_var", TOML_IS_BOOLEAN, NO_SETTING},
    {CODEX_TABLE, "exclude_slash_tmp", TOML_IS_BOOLEAN, NO_SETTING},
    {"cordon", "protect", TOML_IS_LIST, CORDON_PROTECT},
    {"cordon", "hide", TOML_IS_LIST, CORDON_HIDE},
    {"cordon", "allow_hosts", TOML_IS_LIST, CORDON_ALLOW_HOST},
    {"cordon", "isolation", TOML_IS_STRING, CORDON_ISOLATION},
    {"cordon", "timeout", TOML_IS_NUMBER, CORDON_TIMEOUT},
    {"cordon", "keep_minutes", TOML_IS_NUMBER, CORDON_KEEP_MINUTES},
    {NULL, NULL, 0, 0},
};

static const char *const kind_names[] = {
    [TOML_IS_TABLE] = "a table",   [TOML_IS_LIST] = "a list",       [TOML_IS_STRING] = "a string",
    [TOML_IS_NUMBER] = "a number", [TOML_IS_BOOLEAN] = "a boolean", [TOML_IS_DATE] = "a date",
};

typedef struct reader {
    cordon_policy *policy;
    cordon_error *error;
    const char *path, *folder;
    const char *table;     /* the one being read */
    const config_key *key; /* the one being read */
    unsigned entry;        /* how many of its list have been read */
    toml_value mode;       /* the sandbox_mode in force, if its node is set */
} reader;

/* Each step below returns false once it has filled the reader's error. */

static bool refuse(const reader *file, const toml_value *value, const char *key, const char *why)
{
    reject(file->error, "%s:%u: %s: %s", file->path, value->line, key, why);
    return false;
}

static bool expect(const reader *file, const toml_value *value, const char *key, toml_kind kind)
{
    char why[64];

    if (value->kind == kind)
        return true;
    (void)snprintf(why, sizeof(why), "must be %s, not %s", kind_names[kind],
                   kind_names[value->kind]);
    return refuse(file, value, key, why);
}

static bool set_value(const reader *file, const toml_value *value)
{
    char number[32], origin[sizeof(file->error->message)];
    const char *text = value->string;

    /* "D:\temp" is valid TOML, and holds a tab. */
    for (size_t i = 0; i < value->length; i++) {
        if ((unsigned char)text[i] < ' ')
            return refuse(file, value, file->key->name,
                          "holds a control character; " BACKSLASH_ADVICE);
    }
    if (value->kind == TOML_IS_BOOLEAN)
        text = value->boolean ? "on" : "off";
    if (value->kind == TOML_IS_NUMBER) {
        (void)snprintf(number, sizeof(number), "%.15g", value->number);
        text = number;
    }
    (void)snprintf(origin, sizeof(origin), "%s:%u: %s", file->path, value->line, file->key->name);
    cordon_policy_source(file->policy, origin, file->folder);
    return cordon_policy_set(file->policy, (cordon_setting)file->key->setting, text, file->error) ==
           CORDON_OK;
}

static bool read_list_entry(void *context, const toml_value *value)
{
    reader *file = context;
    char name[64];

    (void)snprintf(name, sizeof(name), "%s, entry %u", file->key->name, ++file->entry);
    return expect(file, value, name, TOML_IS_STRING) && set_value(file, value);
}

static bool read_key(reader *file, const config_key *key, const toml_value *value)
{
    file->key = key;
    file->entry = 0;
    if (!expect(file, value, key->name, key->kind))
        return false;
    if (key->kind == TOML_IS_LIST)
        return toml_each(value, read_list_entry, file);
    return key->setting == NO_SETTING || set_value(file, value);
}

static bool read_table_entry(void *context, const toml_value *value)
{
    reader *file = context;
    char why[256];
    int used = snprintf(why, sizeof(why), "unknown key in [%s], which takes", file->table);

    for (const config_key *key = known_keys; key->name; key++) {
        if (strcmp(key->table, file->table) != 0)
            continue;
        if (strcmp(key->name, value->key) == 0)
            return read_key(file, key, value);
        used += snprintf(why + used, sizeof(why) - (size_t)used, " %s,", key->name);
    }
    why[used - 1] = '\0';
    return refuse(file, value, value->key, why);
}

static bool read_table(reader *file, const toml_value *document, const char *name)
{
    toml_value table;

    file->table = name;
    return !toml_find(document, name, &table) ||
           (expect(file, &table, name, TOML_IS_TABLE) && toml_each(&table, read_table_entry, file));
}

/* Reads the top table, or the profile that it selects. */
static bool read_layer(reader *file, const toml_value *layer)
{
    toml_value value;

    if (toml_find(layer, "default_permissions", &value)) {
        reject(file->error,
               "%s:%u: default_permissions: Cordon cannot apply the Codex permission profile "
               "'%s'; name a file that uses sandbox_mode instead, with --config",
               file->path, value.line, value.string);
        return false;
    }
    /* Passing over these as Codex's would leave open what their author meant to close. */
    if (toml_find(layer, "protect", &value) || toml_find(layer, "hide", &value))
        return refuse(file, &value, value.key, "belongs under a [cordon] line");
    return (!toml_find(layer, mode_key.name, &file->mode) ||
            read_key(file, &mode_key, &file->mode)) &&
           read_table(file, layer, CODEX_TABLE) && read_table(file, layer, "cordon");
}

static bool read_document(reader *file, const toml_value *document)
{
    toml_value name, profiles, profile;

    if (!read_layer(file, document))
        return false;
    /* In Codex, `profile = "review"` lets [profiles.review] override the sandbox mode. */
    if (toml_find(document, "profile", &name) && toml_find(document, "profiles", &profiles) &&
        toml_find(&profiles, name.string, &profile) && !read_layer(file, &profile))
        return false;
    if (!file->mode.node || strcmp(file->mode.string, "read-only") != 0)
        return true;

    /* There, too, network_access opens the network only in the mode that its table is named for. */
    static const config_key network_key = {"", "sandbox_mode", TOML_IS_BOOLEAN, CORDON_NETWORK};
    const toml_value off = {.kind = TOML_IS_BOOLEAN, .line = file->mode.line, .boolean = false};
    return read_key(file, &network_key, &off);
}

static bool line_has_quoted_backslash(const char *text, size_t size, unsigned wanted)
{
    unsigned line = 1;
    bool after_quote = false;

    for (size_t i = 0; i < size && line <= wanted; i++) {
        line += text[i] == '\n';
        after_quote |= line == wanted && text[i] == '"';
        if (after_quote && text[i] == '\\')
            return true;
    }
    return false;
}

static cordon_status reject_syntax(const char *path, const char *text, size_t size,
                                   const toml_problem *problem, cordon_error *error)
{
    const char *advice = "";

    if (size >= 2 && (!memcmp(text, "\xFF\xFE", 2) || !memcmp(text, "\xFE\xFF", 2) ||
                      (text[0] == '\0') != (text[1] == '\0')))
        return reject(error, "%s: is saved as UTF-16; save it as UTF-8", path);
    if (strstr(problem->message, "utf-8"))
        advice = "; save the file as UTF-8";
    else if (line_has_quoted_backslash(text, size, problem->line))
        advice = "; " BACKSLASH_ADVICE;
    return reject(error, "%s:%u: %s%s", path, problem->line, problem->message, advice);
}

cordon_status config_apply(cordon_policy *policy, const char *path, const char *text, size_t size,
                           cordon_error *error)
{
    toml_value document;
    toml_problem problem;

    if (!toml_parse(text, size, &document, &problem))
        return reject_syntax(path, text, size, &problem, error);

    /* The folder keeps its last separator, which a drive or file-system root needs. */
    size_t length = (size_t)(strrchr(path, SEPARATOR) + 1 - path);
    char *folder = calloc(length + 1, 1);
    cordon_status status = CORDON_OK;
    if (folder) {
        reader file = {
            .policy = policy, .error = error, .path = path, .folder = memcpy(folder, path, length)};
        status = read_document(&file, &document) ? CORDON_OK : error->status;
    } else {
        status = reject(error, "out of memory");
    }
    free(folder);
    toml_free(&document);
    return status;
}

static cordon_status load_file(cordon_policy *policy, const char *name, const char *origin,
                               cordon_error *error)
{
    static char text[SIZE_LIMIT + 1];
    char *path = platform_absolute(name);
    FILE *file = path ? platform_open(path) : NULL;
    size_t size = file ? fread(text, 1, SIZE_LIMIT + 1, file) : 0;
    cordon_status status;

    cordon_policy_source(policy, origin, NULL);
    if (!file || ferror(file))
        status = reject(error, "cannot read the config file %s: %s", name,
                        file ? strerror(errno) : platform_reason());
    else if (size > SIZE_LIMIT)
        status = reject(error, "%s: is larger than 1 MB, the limit for a config file", path);
    else
        status = cordon_policy_set(policy, CORDON_CONFIG, path, error);
    if (status == CORDON_OK && file)
        status = config_apply(policy, path, text, size, error);
    if (file)
        (void)fclose(file);
    free(path);
    return status;
}

static cordon_status load_default_file(cordon_policy *policy, cordon_error *error)
{
    static const char name[] = "/config.toml";
    static char path[PATH_LIMIT];
    cordon_status status = cordon_state_folder(path, sizeof(path) - sizeof(name), error);

    if (status != CORDON_OK)
        return status;
    memcpy(path + strlen(path), name, sizeof(name));
    return platform_is_missing(path) ? CORDON_OK : load_file(policy, path, "default", error);
}

cordon_status config_load(cordon_policy *policy, const options *given, cordon_error *error)
{
    cordon_status status = given->config ? load_file(policy, given->config, "--config", error)
                                         : load_default_file(policy, error);

    for (size_t i = 0; status == CORDON_OK && i < given->flag_count; i++) {
        cordon_policy_source(policy, given->flags[i].name, NULL);
        status = cordon_policy_set(policy, given->flags[i].setting, given->flags[i].value, error);
    }
    return status;
}
