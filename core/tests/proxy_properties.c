#include "proxy_properties.h"

#include <string.h>

static bool same_endpoint(const endpoint *left, const endpoint *right)
{
    return strcmp(left->host, right->host) == 0 && left->port == right->port;
}

static const char *check_target(arena *memory, const endpoint *target)
{
    const char *rule = cordon_format(memory, "%s:%u", target->host, target->port);
    const char *neighbour = cordon_format(memory, "x%s", rule);
    text_list itself = {&rule, 1, 1}, other = {&neighbour, 1, 1};

    if (strspn(rule, "abcdefghijklmnopqrstuvwxyz0123456789-_.:[]") != strlen(rule))
        return "a host is safe to print";
    if (!cordon_rules_allow(&itself, target))
        return "the rule that a refusal suggests allows the host";
    return cordon_rules_allow(&other, target) ? "a neighbour's rule does not allow it" : NULL;
}

static const char *check_rewriting(arena *memory, const http_request *request)
{
    span sent = cordon_span(cordon_request_rewrite(memory, request, ""));
    http_request again;

    if (cordon_head_size(sent, 0) != sent.size || cordon_request_parse(sent, &again))
        return "what is sent on is exactly one valid head";
    if (!same_endpoint(&request->target, &again.target) || request->is_tunnel != again.is_tunnel)
        return "an upstream proxy is asked for the host that was checked";
    if (!request->is_tunnel &&
        (request->body.part != again.body.part || request->body.remaining != again.body.remaining))
        return "the next reader expects the same body";
    return again.has_local_pass ? "the client's proxy credentials stay here" : NULL;
}

static const char *check_splitting(span input, size_t head_size, request_body whole)
{
    span body = {input.text + head_size, input.size - head_size};
    request_body bytewise = whole;
    size_t taken = 0, found = 0;

    for (size_t i = 0; i < body.size; i++)
        taken += cordon_body_take(&bytewise, (span){body.text + i, 1});
    if (taken != cordon_body_take(&whole, body) || whole.part != bytewise.part)
        return "a body ends in the same place however it arrives";
    for (size_t i = 0; i < input.size; i++) {
        found = found ? found : cordon_head_size((span){input.text, i + 1}, i);
    }
    if (found != head_size)
        return "a head ends in the same place however it arrives";
    return NULL;
}

const char *broken_proxy_property(span input, bool *is_request)
{
    size_t head_size = cordon_head_size(input, 0);
    arena memory = {0};
    http_request request;

    *is_request =
        !cordon_request_parse((span){input.text, head_size ? head_size : input.size}, &request);
    if (cordon_response_status(input) > 999)
        return "a status has three digits";

    const char *broken = check_splitting(input, head_size, request.body);
    if (!broken && *is_request)
        broken = check_target(&memory, &request.target);
    if (!broken && *is_request)
        broken = check_rewriting(&memory, &request);
    cordon_arena_free(&memory);
    return broken;
}
