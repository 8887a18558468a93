/* What leads the command's tools to the proxy. docs/network.md lists it all. */
#include "env/env.h"

#include "backend.h"
#include "proxy/proxy.h"

/* Sets `name` after removing its every spelling. A NULL value only removes. */
static void override(environment *variables, const char *name, const char *value)
{
    cordon_environment_remove(variables, name, SPELLING_ANY);
    cordon_environment_set(variables, name, value);
}

/* Windows keeps only the second, which answers to both: a pair there breaks MSBuild. */
static void override_in_both_cases(environment *variables, const char *upper, const char *value)
{
    char lower[32] = "";

    for (size_t i = 0; upper[i]; i++)
        lower[i] = cordon_lower(upper[i]);
    override(variables, upper, value);
    cordon_environment_set(variables, lower, value);
}

static void point_pip_at(environment *variables, const run_plan *plan, unsigned port)
{
    bool has_hosts = plan->allowed_hosts.count > 0;
    const char *url =
        cordon_format(variables->memory, "http://" LOCAL_PASS_USER "@127.0.0.1:%u", port);

    /*
     * Only PIP_PROXY outranks pip's files, but it takes localhost through the proxy too. That works
     * where loopback is shared. Elsewhere it is left out unless pip has somewhere to go.
     */
    override(variables, "PIP_PROXY", cordon_network_is_advisory || has_hosts ? url : NULL);
    /* pip retries a refusal for 8 s. Its first retry is at once, and prints the reason. */
    if (!has_hosts || !cordon_environment_get(variables, "PIP_RETRIES"))
        override(variables, "PIP_RETRIES", "1");
}

void cordon_set_proxy_variables(environment *variables, const run_plan *plan, unsigned proxy_port)
{
    static const char *const read_in_both_cases[] = {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY",
                                                     "FTP_PROXY"};
    static const char *const above_config_files[] = {"npm_config_proxy", "npm_config_https_proxy",
                                                     "CARGO_HTTP_PROXY"};
    static const char local_hosts[] = "localhost,127.0.0.1,::1";
    const char *url = cordon_format(variables->memory, "http://127.0.0.1:%u", proxy_port);

    for (size_t i = 0; i < COUNT_OF(read_in_both_cases); i++)
        override_in_both_cases(variables, read_in_both_cases[i], url);
    for (size_t i = 0; i < COUNT_OF(above_config_files); i++)
        override(variables, above_config_files[i], url);
    override_in_both_cases(variables, "NO_PROXY", local_hosts);
    override(variables, "npm_config_noproxy", local_hosts);
    /* Some versions of Node warn about it at every start, so it is set only where it matters. */
    if ((cordon_network_is_advisory && !plan->layer) || plan->allowed_hosts.count > 0)
        override(variables, "NODE_USE_ENV_PROXY", "1");
    point_pip_at(variables, plan, proxy_port);
}
