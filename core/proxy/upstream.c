#include "proxy/upstream.h"

#include <string.h>

/* The value of NAME in any case. As in curl, the lower-case name wins. NULL if unset or empty. */
static const char *value_of(const char *const *inherited, const char *lower)
{
    const char *found = NULL;

    for (; *inherited; inherited++) {
        const char *value = cordon_entry_value(*inherited, lower, SPELLING_ANY);

        if (value && *value && (!found || cordon_entry_value(*inherited, lower, SPELLING_EXACT)))
            found = value;
    }
    return found;
}

/* Takes one byte from the front of percent-encoded text. */
static unsigned take_decoded(span *rest)
{
    const char *next = rest->text;
    int high = rest->size >= 3 && *next == '%' ? cordon_hex_digit(next[1]) : -1;
    int low = high >= 0 ? cordon_hex_digit(next[2]) : -1;
    size_t used = low >= 0 ? 3 : 1;

    *rest = (span){next + used, rest->size - used};
    return low >= 0 ? (unsigned)(high * 16 + low) : (unsigned char)*next;
}

static const char *basic_credentials(arena *memory, span user)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    if (!memchr(user.text, ':', user.size))
        user = cordon_span(cordon_format(memory, "%.*s:", SPAN_ARGUMENTS(user)));

    char *encoded = cordon_alloc(memory, (user.size / 3 + 1) * 4 + 1), *end = encoded;
    if (!encoded)
        return "";
    while (user.size > 0) {
        unsigned group = 0, count = 0;

        for (; count < 3 && user.size > 0; count++)
            group |= take_decoded(&user) << (16 - 8 * count);
        for (unsigned i = 0; i < 4; i++)
            *end++ = (char)(i <= count ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
    return cordon_format(memory, "Proxy-Authorization: Basic %s\r\n", encoded);
}

static upstream read_upstream(arena *memory, const char *const *inherited, const char *variable)
{
    upstream found = {.variable = value_of(inherited, variable) ? variable : "all_proxy",
                      .fields = ""};
    const char *url = value_of(inherited, found.variable);

    if (!url)
        return (upstream){.variable = NULL};

    span rest = cordon_span(url);
    if (!cordon_span_skip(&rest, "http://") && strstr(url, "://")) {
        found.fault = "only an http:// proxy is supported";
        return found;
    }

    const char *at_sign = strrchr(rest.text, '@');
    if (at_sign) {
        found.fields = basic_credentials(memory, (span){rest.text, (size_t)(at_sign - rest.text)});
        rest = cordon_span(at_sign + 1);
    }
    found.fault = cordon_endpoint_parse(cordon_span_take(&rest, "/"), &found.at);
    if (found.at.port == 0)
        found.at.port = 80;
    return found;
}

void cordon_upstreams_read(arena *memory, const char *const *inherited, upstreams *found)
{
    const char *exempt = value_of(inherited, "no_proxy");

    found->for_requests = read_upstream(memory, inherited, "http_proxy");
    found->for_tunnels = read_upstream(memory, inherited, "https_proxy");
    found->exempt = cordon_format(memory, "%s", exempt ? exempt : "");
}

/* An entry is *, a domain with all below it, an address or a range; a host may have a port. */
static bool exempts(span entry, const endpoint *target)
{
    span host = cordon_span_take(&entry, "/");
    char bracketed[64] = "[";
    endpoint listed;
    uint64_t bits;

    if (cordon_span_is(host, "*"))
        return true;
    (void)(cordon_span_skip(&host, "*.") || cordon_span_skip(&host, "."));
    if (cordon_endpoint_parse(host, &listed)) {
        if (host.size > sizeof(bracketed) - 2)
            return false;
        memcpy(bracketed + 1, host.text, host.size); /* IPv6 is usually bare here */
        bracketed[host.size + 1] = ']';
        if (cordon_endpoint_parse((span){bracketed, host.size + 2}, &listed))
            return false;
    }
    if (entry.size > 0)
        return listed.is_address && target->is_address && cordon_span_number(entry, &bits) &&
               bits <= 128 &&
               cordon_address_within(&target->address, &listed.address, (unsigned)bits);
    return (listed.port == 0 || listed.port == target->port) &&
           (strcmp(target->host, listed.host) == 0 || cordon_is_subdomain(target, listed.host));
}

const upstream *cordon_upstream_for(const upstreams *known, const endpoint *target, bool is_tunnel)
{
    const upstream *chosen = is_tunnel ? &known->for_tunnels : &known->for_requests;

    /* To another machine's proxy, localhost would mean that machine. */
    if (!chosen->variable || cordon_is_localhost(target))
        return NULL;
    for (span rest = cordon_span(known->exempt); rest.size > 0;)
        if (exempts(cordon_span_take(&rest, ", "), target))
            return NULL;
    return chosen;
}
