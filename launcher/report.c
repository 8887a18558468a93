#include "report.h"

#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#include "platform.h"
#include "text.h"

enum { FORMAT_VERSION = 1, TOPIC_COUNT = CORDON_FACT_VARIABLE + 1 };

#define IN(name) (1U << ACTION_##name)
#define IN_PLANS (IN(RUN) | IN(EXPLAIN) | IN(SETUP))

/* Where a topic's facts go, and what each field is called there. Unnamed fields are left out. */
typedef struct section {
    const char *name;
    unsigned actions;
    bool in_policy;
    const char *subject; /* NULL: the section is an object, with the subjects as its keys */
    const char *state, *reason, *origin, *remedy, *count, *time;
} section;

static const section sections[TOPIC_COUNT] = {
    [CORDON_FACT_SETTING] = {"settings", IN_PLANS, true, .state = "value", .origin = "origin"},
    [CORDON_FACT_WRITABLE] = {"writable", IN_PLANS, true, "path", "kind", .origin = "origin"},
    [CORDON_FACT_PROTECTED] = {"protected", IN_PLANS, true, "path", .reason = "rule",
                               .origin = "origin"},
    [CORDON_FACT_HIDDEN] = {"hidden", IN_PLANS, true, "path", .reason = "rule", .origin = "origin"},
    [CORDON_FACT_HOST] = {"allowed_hosts", IN_PLANS, true, "host", .origin = "origin"},
    [CORDON_FACT_GUARANTEE] = {"enforcement", IN_PLANS, .state = "state", .reason = "how"},
    [CORDON_FACT_VERDICT] = {"verdicts", IN(EXPLAIN), false, "path", "verdict", "rule", "origin",
                             .remedy = "remedy"},
    [CORDON_FACT_MARKED] = {"marked", IN(RUN) | IN(SETUP), false, "path", "kind", "note",
                            .remedy = "remedy", .count = "entries"},
    [CORDON_FACT_REFUSED] = {"refused_hosts", IN(RUN), false, "host", .reason = "reason",
                             .remedy = "remedy"},
    [CORDON_FACT_TRACE] = {"traces", IN(STATUS), false, "path", "kind", "note", .time = "since"},
    [CORDON_FACT_CHECK] = {"checks", IN(DOCTOR), false, "name", "state", "reason",
                           .remedy = "remedy"},
    [CORDON_FACT_WARNING] = {"warnings", ~0U, false, "path", .reason = "reason",
                             .remedy = "remedy"},
};

struct report {
    json_t *top;
    /* One container and one flag for each topic, so that the proxy's thread shares neither. */
    json_t *containers[TOPIC_COUNT];
    bool lost[TOPIC_COUNT];
};

static json_t *string_of(const char *text)
{
    char *repaired = malloc(strlen(text) * TEXT_GROWTH + 1);
    json_t *string = NULL;

    if (repaired)
        string = json_stringn(repaired, (size_t)(text_repair(repaired, text) - repaired));
    free(repaired);
    return string;
}

/* jansson's setters accept NULL for any argument and fail, so failures need only be summed. */
static int put_text(json_t *object, const char *key, const char *text)
{
    return key ? json_object_set_new(object, key, string_of(text)) : 0;
}

static int put_number(json_t *object, const char *key, int64_t number)
{
    return key ? json_object_set_new(object, key, json_integer(number)) : 0;
}

static int put_sections(report *document, action chosen)
{
    int failed = 0;

    if (IN_PLANS & 1U << chosen)
        failed |= json_object_set_new(document->top, "policy", json_object());
    for (int topic = 0; topic < TOPIC_COUNT; topic++) {
        const section *place = &sections[topic];

        if (!(place->actions & 1U << chosen))
            continue;
        json_t *parent =
            place->in_policy ? json_object_get(document->top, "policy") : document->top;
        document->containers[topic] = place->subject ? json_array() : json_object();
        failed |= json_object_set_new(parent, place->name, document->containers[topic]);
    }
    return failed;
}

report *report_new(const options *given)
{
    report *document = calloc(1, sizeof(*document));

    if (!document)
        return NULL;
    document->top = json_pack("{s:i, s:s, s:s}", "version", FORMAT_VERSION, "cordon",
                              cordon_version(), "platform", ON_WINDOWS ? "windows" : "linux");
    int failed = 0;
    if (given->action == ACTION_RUN) {
        json_t *command = json_array();

        for (const char **word = given->operands; *word; word++)
            failed |= json_array_append_new(command, string_of(*word));
        failed |= json_object_set_new(document->top, "command", command);
    }
    if (failed || put_sections(document, given->action)) {
        json_decref(document->top);
        free(document);
        return NULL;
    }
    return document;
}

void report_add(report *document, const cordon_fact *fact)
{
    const section *place = &sections[fact->topic];
    json_t *container = document->containers[fact->topic];

    if (!container)
        return;
    json_t *entry = json_object();
    int failed = put_text(entry, place->subject, fact->subject);
    failed |= put_text(entry, place->state, fact->state);
    failed |= put_text(entry, place->reason, fact->reason);
    failed |= put_text(entry, place->origin, fact->origin);
    failed |= put_text(entry, place->remedy, fact->remedy);
    failed |= put_number(entry, place->count, (int64_t)fact->count);
    failed |= put_number(entry, place->time, fact->time);
    failed |= place->subject ? json_array_append_new(container, entry)
                             : json_object_set_new(container, fact->subject, entry);
    document->lost[fact->topic] |= failed != 0;
}

static const char *result_of(const ending *end)
{
    static const char *const errors[] = {
        [CORDON_INVALID] = "invalid",     [CORDON_REFUSED] = "refused",
        [CORDON_FAILED] = "failed",       [CORDON_CANNOT_RUN] = "cannot-run",
        [CORDON_NOT_FOUND] = "not-found",
    };

    if (end->status != CORDON_OK)
        return errors[end->status];
    if (end->outcome.timed_out)
        return "timed-out";
    return end->outcome.signal ? "signalled" : "exited";
}

char *report_finish(report *document, const ending *end)
{
    json_t *outcome = json_object();
    int failed = put_text(outcome, "result", result_of(end));

    failed |= put_number(outcome, "exit_status", end->exit_status);
    if (end->outcome.signal)
        failed |= put_number(outcome, "signal", end->outcome.signal);
    if (end->status != CORDON_OK)
        failed |= put_text(outcome, "error", end->error.message);
    failed |= json_object_set_new(document->top, "outcome", outcome);
    for (int topic = 0; topic < TOPIC_COUNT; topic++)
        failed |= document->lost[topic];

    /* ASCII reads the same under every code page, and cannot steer a terminal. */
    char *text = failed ? NULL : json_dumps(document->top, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    json_decref(document->top);
    free(document);
    return text;
}
