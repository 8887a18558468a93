#include "command.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "help.h"
#include "narration.h"
#include "output.h"
#include "platform.h"
#include "report.h"
#include "report_file.h"
#include "signals.h"

/* STATUS_CONTROL_C_EXIT: how a Windows program ends on Ctrl-C. */
#define INTERRUPTED_ON_WINDOWS 0xC000013AU

typedef struct invocation {
    const options *given;
    cordon_policy *policy;
    report *document; /* only if JSON was asked for */
    FILE *report_file;
    ending end;
    /* What the facts have told so far. */
    bool has_answer, is_compatible, found_broken;
} invocation;

static void hear(void *context, const cordon_fact *fact)
{
    invocation *call = context;
    action chosen = call->given->action;

    if (call->document)
        report_add(call->document, fact);
    if (narrate_event(fact, chosen))
        return;
    if (fact->topic == CORDON_FACT_SETTING && strcmp(fact->subject, "isolation") == 0)
        call->is_compatible = strcmp(fact->state, "compatible") == 0;
    if (fact->topic == CORDON_FACT_CHECK && strcmp(fact->state, "broken") == 0)
        call->found_broken = true;
    call->has_answer = true;
    if (chosen != ACTION_RUN && chosen != ACTION_SETUP && !call->given->json)
        narrate_answer(fact);
}

static void hint_at_the_cause(const invocation *call)
{
    const cordon_outcome *outcome = &call->end.outcome;

    if (outcome->status == 0 || outcome->status == INTERRUPTED_ON_WINDOWS || outcome->signal ||
        !platform_is_terminal(TO_STDERR))
        return;
    bool may_cure =
        ON_WINDOWS && !call->is_compatible && help_suggests_compatible(call->given->operands);
    say("the command failed; if the sandbox was in its way, `cordon explain PATH` says why%s",
        may_cure ? ", and this tool may need `--isolation compatible`" : "");
}

static cordon_status run(invocation *call)
{
    cordon_command command = {.arguments = call->given->operands};
    cordon_process *process = NULL;

    signals_prepare();
    cordon_policy_promise_wait(call->policy);
    cordon_status status = cordon_spawn(call->policy, &command, &process, &call->end.error);
    progress_end();
    if (status != CORDON_OK)
        return status;
    signals_relay(process);
    status = cordon_wait(process, &call->end.outcome, &call->end.error);
    signals_relay(NULL);
    cordon_process_free(process);

    if (status == CORDON_OK && call->end.outcome.timed_out)
        say("timed out; the command and all that it started have been ended");
    else if (status == CORDON_OK)
        hint_at_the_cause(call);
    return status;
}

static cordon_status act(invocation *call)
{
    const options *given = call->given;
    const char *folder = given->operands[0] ? given->operands[0] : ".";
    cordon_error *error = &call->end.error;

    cordon_policy_listen(call->policy, hear, call);
    switch (given->action) {
    case ACTION_RUN:
        return run(call);
    case ACTION_EXPLAIN:
        return cordon_explain(call->policy, given->operands, error);
    case ACTION_SETUP:
        return cordon_setup(call->policy, error);
    case ACTION_DOCTOR:
        return cordon_doctor(call->policy, error);
    case ACTION_STATUS:
        return cordon_traces(call->policy, error);
    default:
        return cordon_revoke(call->policy, given->all ? NULL : folder, error);
    }
}

/* A silent success would leave the user wondering. */
static void confirm_the_lack_of_news(const invocation *call)
{
    action chosen = call->given->action;

    if (chosen == ACTION_SETUP && !ON_WINDOWS)
        print("The policy is valid, and Linux needs no marks.");
    else if (chosen == ACTION_STATUS && !call->has_answer && !call->given->json)
        print("Cordon has left nothing on this machine.");
    else if (chosen == ACTION_REVOKE && !call->has_answer)
        print("There is nothing to revoke.");
}

static cordon_status prepare(invocation *call)
{
    const options *given = call->given;
    cordon_error *error = &call->end.error;
    bool wants_json = given->json || given->report;

    call->policy = cordon_policy_new();
    call->document = wants_json ? report_new(given) : NULL;
    if (!call->policy || (wants_json && !call->document))
        return reject(error, "out of memory");
    /* A broken config file must not stand in the way of status or revoke. */
    if (!options_need_policy(given->action))
        return CORDON_OK;

    /* The config is read before the report empties a file, and its errors are reported too. */
    cordon_status status = config_load(call->policy, given, error);
    if (given->report) {
        cordon_error lesser;
        cordon_status opened = report_file_open(&call->report_file, given, call->policy,
                                                status == CORDON_OK ? error : &lesser);
        return status == CORDON_OK ? opened : status;
    }
    return status;
}

static uint32_t exit_status_of(const invocation *call)
{
    switch (call->end.status) {
    case CORDON_OK:
        if (call->found_broken)
            return EXIT_BROKEN;
        return call->end.outcome.timed_out ? EXIT_TIMED_OUT : call->end.outcome.status;
    case CORDON_CANNOT_RUN:
        return EXIT_CANNOT_RUN;
    case CORDON_NOT_FOUND:
        return EXIT_NOT_FOUND;
    default:
        return EXIT_REFUSED;
    }
}

static bool deliver_json(invocation *call)
{
    char *text = report_finish(call->document, &call->end);
    bool delivered = text != NULL;

    if (text && call->given->json) {
        print_verbatim(text);
        print_verbatim("\n");
    }
    if (call->report_file)
        delivered = report_file_write(call->report_file, text);
    if (!delivered)
        say("cannot write the report: %s", strerror(errno));
    free(text);
    return delivered;
}

static uint32_t perform(const options *given)
{
    invocation call = {.given = given};

    call.end.status = prepare(&call);
    if (call.end.status == CORDON_OK)
        call.end.status = act(&call);
    progress_end();
    if (call.end.status == CORDON_OK)
        confirm_the_lack_of_news(&call);
    else
        say("%s", call.end.error.message);
    call.end.exit_status = exit_status_of(&call);
    cordon_policy_free(call.policy);
    return !call.document || deliver_json(&call) ? call.end.exit_status : EXIT_REFUSED;
}

uint32_t command_main(const char *const *arguments)
{
    options given;
    cordon_error error;
    uint32_t exit_status = 0;

    if (options_parse(&given, arguments, &error) != CORDON_OK) {
        say("%s (see cordon --help)", error.message);
        exit_status = EXIT_REFUSED;
    } else if (given.help) {
        help_print(given.action);
    } else if (given.version) {
        print("cordon %s", cordon_version());
    } else {
        exit_status = perform(&given);
    }
    options_free(&given);
    if (!print_has_failed())
        return exit_status;
    say("cannot write to standard output");
    return EXIT_REFUSED;
}
