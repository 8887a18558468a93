/* The example in the manual of release 0.1.0, which has to keep working as it is. */
/* NOLINTBEGIN(cert-err33-c) */
#include <stdio.h>

#include <cordon.h>

static void hear(void *context, const cordon_fact *fact)
{
    (void)context;
    if (fact->topic == CORDON_FACT_GUARANTEE)
        printf("%s: %s\n", fact->subject, fact->state);
}

int main(int count, char **arguments)
{
    cordon_command command = {.arguments = (const char *const *)arguments + 1};
    cordon_policy *policy = cordon_policy_new();
    cordon_process *process = NULL;
    cordon_outcome outcome = {.status = 125};
    cordon_error error;

    if (!policy || count < 2)
        return 125;
    cordon_policy_listen(policy, hear, NULL);
    if (cordon_policy_set(policy, CORDON_PROTECT, "deploy", &error) != CORDON_OK ||
        cordon_policy_set(policy, CORDON_TIMEOUT, "600", &error) != CORDON_OK ||
        cordon_spawn(policy, &command, &process, &error) != CORDON_OK ||
        cordon_wait(process, &outcome, &error) != CORDON_OK)
        fprintf(stderr, "%s\n", error.message);
    cordon_process_free(process);
    cordon_policy_free(policy);
    return (int)outcome.status;
}
/* NOLINTEND(cert-err33-c) */
