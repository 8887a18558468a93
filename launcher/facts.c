#include "launcher.h"

#include <time.h>

/* For "%s%s": `text` after `lead`, or nothing. */
#define OPTIONAL_PART(lead, text) (*(text) ? (lead) : ""), (text)
/* For "%s%s%s". */
#define IN_BRACKETS(text) (*(text) ? "  (" : ""), (text), (*(text) ? ")" : "")

bool say_event(const cordon_fact *fact, action during)
{
    switch (fact->topic) {
    case CORDON_FACT_PROGRESS:
        progress_show(during == ACTION_REVOKE ? "taking the marks off" : "marking", fact->subject,
                      fact->count);
        return true;
    case CORDON_FACT_MARKED:
        say("marked %s as %s%s%s%s%s", fact->subject,
            fact->state_code == CORDON_IS_HIDDEN ? "hidden" : "writable",
            OPTIONAL_PART("; ", fact->reason), OPTIONAL_PART("; to undo this: ", fact->remedy));
        return true;
    case CORDON_FACT_REFUSED:
        say("refused %s%s%s%s%s", fact->subject, OPTIONAL_PART(": ", fact->reason),
            OPTIONAL_PART("; ", fact->remedy));
        return true;
    case CORDON_FACT_DENIED:
        say("denied %s (%s)%s%s", fact->subject, fact->state, OPTIONAL_PART(": ", fact->remedy));
        return true;
    case CORDON_FACT_WARNING:
        say("warning: %s%s%s%s%s", fact->subject, *fact->subject ? ": " : "", fact->reason,
            OPTIONAL_PART("; ", fact->remedy));
        return true;
    default:
        return false;
    }
}

static void print_heading(cordon_topic topic)
{
    static const char restricted[] = "Protected and hidden";
    static const char *const headings[] = {
        [CORDON_FACT_SETTING] = "Settings",       [CORDON_FACT_WRITABLE] = "Writable",
        [CORDON_FACT_PROTECTED] = restricted,     [CORDON_FACT_HIDDEN] = restricted,
        [CORDON_FACT_HOST] = "Allowed hosts",     [CORDON_FACT_PORT] = "Published ports",
        [CORDON_FACT_SOCKET] = "Allowed sockets", [CORDON_FACT_GUARANTEE] = "Enforcement",
        [CORDON_FACT_VARIABLE] = "Variables",
    };
    static const char *current;

    if (topic >= COUNT_OF(headings) || !headings[topic] || headings[topic] == current)
        return;
    if (current)
        print_verbatim("\n");
    current = headings[topic];
    print("%s", current);
}

static void print_trace(const cordon_fact *fact)
{
    time_t moment = (time_t)fact->time;
    const struct tm *local = moment ? localtime(&moment) : NULL;
    char since[32] = "";

    if (local)
        (void)strftime(since, sizeof(since), "%Y-%m-%d %H:%M", local);
    print("%-12s %s%s%s%s%s%s", fact->state, fact->subject, OPTIONAL_PART("  since ", since),
          IN_BRACKETS(fact->reason));
}

void print_answer(const cordon_fact *fact)
{
    print_heading(fact->topic);
    switch (fact->topic) {
    case CORDON_FACT_SETTING:
        print("  %-19s %s%s%s%s", fact->subject, fact->state, IN_BRACKETS(fact->origin));
        break;
    case CORDON_FACT_WRITABLE:
    case CORDON_FACT_VARIABLE:
        print("  %-13s %s%s%s%s", fact->state, fact->subject, IN_BRACKETS(fact->origin));
        break;
    case CORDON_FACT_PROTECTED:
    case CORDON_FACT_HIDDEN:
        print("  %-13s %s: %s%s%s%s", fact->topic == CORDON_FACT_HIDDEN ? "hidden" : "protected",
              fact->subject, fact->reason, IN_BRACKETS(fact->origin));
        break;
    case CORDON_FACT_GUARANTEE:
        print("  %-13s %s%s%s", fact->subject, fact->state, OPTIONAL_PART(": ", fact->reason));
        break;
    case CORDON_FACT_VERDICT:
        print("%-10s %s", fact->state, fact->subject);
        print("%-10s %s%s%s%s", "", fact->reason, IN_BRACKETS(fact->origin));
        if (*fact->remedy)
            print("%-10s how to change it: %s", "", fact->remedy);
        break;
    case CORDON_FACT_TRACE:
        print_trace(fact);
        break;
    case CORDON_FACT_REVOKED:
        if (fact->count)
            print("revoked %s %s (%llu entries)", fact->state, fact->subject,
                  (unsigned long long)fact->count);
        else
            print("revoked %s %s", fact->state, fact->subject);
        break;
    case CORDON_FACT_CHECK:
        print("%-9s %s%s%s", fact->state, fact->subject, OPTIONAL_PART(": ", fact->reason));
        if (*fact->remedy)
            print("%-9s remedy: %s", "", fact->remedy);
        break;
    default:
        print("  %s%s%s%s", fact->subject, IN_BRACKETS(fact->origin));
    }
}
