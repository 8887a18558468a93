#include "proxy/http.h"

#include <string.h>

static const char token_marks[] = "!#$%&'*+-.^_`|~";

size_t cordon_head_size(span bytes, size_t seen)
{
    for (size_t i = seen > 2 ? seen : 2; i < bytes.size; i++) {
        const char *last = bytes.text + i;

        if (*last == '\n' && (last[-1] == '\n' || (last[-1] == '\r' && last[-2] == '\n')))
            return i + 1;
    }
    return 0;
}

static span take_line(span *rest)
{
    span line = cordon_span_take(rest, "\n");

    if (line.size > 0 && line.text[line.size - 1] == '\r')
        line.size--;
    return line;
}

static bool is_control(char character)
{
    return ((unsigned char)character < ' ' && character != '\t') || character == 0x7f;
}

/* The next reader might take a stray CR for the end of a line, and so see another request. */
static bool has_control(span line)
{
    for (size_t i = 0; i < line.size; i++)
        if (is_control(line.text[i]))
            return true;
    return false;
}

static span trimmed(span value)
{
    while (cordon_span_skip(&value, " ") || cordon_span_skip(&value, "\t"))
        continue;
    while (value.size > 0 && strchr(" \t", value.text[value.size - 1]))
        value.size--;
    return value;
}

static const char *read_target(span target, http_request *request)
{
    span authority = target;

    if (!request->is_tunnel) {
        request->wants_tls = cordon_span_skip(&target, "https://");
        if (!request->wants_tls && !cordon_span_skip(&target, "http://"))
            return "a proxy takes CONNECT or a whole http:// URL";
        span rest = target;
        authority = cordon_span_take(&rest, "/?");
        request->path = (span){target.text + authority.size, target.size - authority.size};
    }

    const char *fault = cordon_endpoint_parse(authority, &request->target);
    if (fault || request->target.port != 0)
        return fault;
    request->target.port = request->wants_tls ? 443 : 80;
    return request->is_tunnel ? "CONNECT needs a port" : NULL;
}

static const char *read_fields(span rest, http_request *request)
{
    request_body *body = &request->body;
    int lengths = 0;

    for (span line = take_line(&rest); line.size > 0; line = take_line(&rest)) {
        span value = line, name = cordon_span_take(&value, ":");

        if (has_control(line) || name.size == line.size || !cordon_span_is_word(name, token_marks))
            return "a header field is malformed";
        value = trimmed(value);
        if (cordon_span_is(name, "content-length")) {
            if (lengths++ || !cordon_span_number(value, &body->remaining))
                return "the length of the body is unclear";
            body->part = body->remaining ? BODY_COUNTED : BODY_OVER;
        } else if (cordon_span_is(name, "transfer-encoding")) {
            if (lengths++ || !cordon_span_is(value, "chunked") ||
                !cordon_span_is(request->version, "http/1.1"))
                return "the length of the body is unclear";
            body->part = CHUNK_START;
        } else if (cordon_span_is(name, "proxy-authorization")) {
            request->has_local_pass = value.size == strlen(LOCAL_PASS_FIELD) &&
                                      memcmp(value.text, LOCAL_PASS_FIELD, value.size) == 0;
        }
    }
    return NULL;
}

const char *cordon_request_parse(span head, http_request *request)
{
    span line = take_line(&head);

    *request = (http_request){.version = line, .fields = head};
    request->method = cordon_span_take(&request->version, " ");
    request->is_tunnel = cordon_span_is(request->method, "connect");

    span target = cordon_span_take(&request->version, " \t");
    if (has_control(line) || !cordon_span_is_word(request->method, token_marks) ||
        !(cordon_span_is(request->version, "http/1.1") ||
          cordon_span_is(request->version, "http/1.0")))
        return "the request is not HTTP/1";

    const char *fault = read_target(target, request);
    return fault ? fault : read_fields(head, request);
}

/* Host is among these because a server that hosts several names would obey it, not the URL. */
static bool is_for_the_proxy(span line)
{
    static const char *const names[] = {"host:",    "connection:",       "keep-alive:",
                                        "upgrade:", "proxy-connection:", "proxy-authorization:"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (cordon_span_skip(&line, names[i]))
            return true;
    return false;
}

static const char *fields_to_pass(arena *memory, span rest)
{
    char *fields = cordon_alloc(memory, 2 * rest.size + 1), *end = fields; /* LF becomes CRLF */

    if (!fields)
        return "";
    for (span line = take_line(&rest); line.size > 0; line = take_line(&rest)) {
        if (is_for_the_proxy(line))
            continue;
        memcpy(end, line.text, line.size);
        end += line.size;
        *end++ = '\r';
        *end++ = '\n';
    }
    return fields;
}

const char *cordon_request_rewrite(arena *memory, const http_request *request,
                                   const char *proxy_fields)
{
    const endpoint *target = &request->target;
    const char *host = target->host;
    span path = request->path;

    if (request->is_tunnel || target->port != 80)
        host = cordon_format(memory, "%s:%u", host, target->port);
    if (request->is_tunnel)
        return cordon_format(memory, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", host, host,
                             proxy_fields ? proxy_fields : "");
    (void)cordon_span_skip(&path, "/");
    return cordon_format(memory, "%.*s %s%s/%.*s %.*s\r\nHost: %s\r\n%s%s" CLOSING_FIELD "\r\n",
                         SPAN_ARGUMENTS(request->method), proxy_fields ? "http://" : "",
                         proxy_fields ? host : "", SPAN_ARGUMENTS(path),
                         SPAN_ARGUMENTS(request->version), host,
                         fields_to_pass(memory, request->fields), proxy_fields ? proxy_fields : "");
}

static body_part after_line(const request_body *body)
{
    switch (body->part) {
    case CHUNK_SIZE:
    case CHUNK_EXTENSION:
        return body->remaining ? CHUNK_DATA : TRAILER_START;
    case CHUNK_END:
        return CHUNK_START;
    case TRAILER_FIELD:
        return TRAILER_START;
    case TRAILER_START:
        return BODY_OVER;
    default:
        return BODY_BROKEN;
    }
}

/* Strict, since the next reader must find the same end as this one. */
static body_part after_framing(request_body *body, char next)
{
    bool after_return = body->after_return;
    int digit = cordon_hex_digit(next);

    body->after_return = next == '\r';
    if (after_return)
        return next == '\n' ? after_line(body) : BODY_BROKEN;
    if (next == '\r')
        return body->part;
    if (is_control(next) || body->part == CHUNK_END)
        return BODY_BROKEN;
    if (body->part == TRAILER_START || body->part == TRAILER_FIELD)
        return TRAILER_FIELD;
    if (body->part == CHUNK_EXTENSION || (body->part == CHUNK_SIZE && next == ';'))
        return CHUNK_EXTENSION;
    if (digit < 0 || body->remaining > INT64_MAX / 16)
        return BODY_BROKEN;
    body->remaining = body->remaining * 16 + (uint64_t)digit;
    return CHUNK_SIZE;
}

size_t cordon_body_take(request_body *body, span bytes)
{
    size_t taken = 0;

    while (taken < bytes.size && body->part != BODY_OVER && body->part != BODY_BROKEN) {
        if (body->part == BODY_COUNTED || body->part == CHUNK_DATA) {
            size_t left = bytes.size - taken;
            size_t data = body->remaining < left ? (size_t)body->remaining : left;

            taken += data;
            body->remaining -= data;
            if (body->remaining == 0)
                body->part = body->part == CHUNK_DATA ? CHUNK_END : BODY_OVER;
        } else {
            body->part = after_framing(body, bytes.text[taken]);
            taken += body->part != BODY_BROKEN;
        }
    }
    return taken;
}

unsigned cordon_response_status(span head)
{
    span version = cordon_span_take(&head, " "), digits = cordon_span_take(&head, " \r\n");
    uint64_t status;

    if (!cordon_span_skip(&version, "http/1.") || digits.size != 3)
        return 0;
    return cordon_span_number(digits, &status) ? (unsigned)status : 0;
}

size_t cordon_response_follow(response_start *start, span bytes)
{
    for (size_t i = 0; i < bytes.size && !start->is_past; i++) {
        if (bytes.text[i] != '\n') {
            start->is_interim |= start->column == strlen("HTTP/1.1 ") && bytes.text[i] == '1';
            start->column += bytes.text[i] != '\r';
        } else if (start->is_interim) { /* such as 100 Continue, which a blank line ends */
            start->is_interim = start->column > 0;
            start->column = 0;
        } else {
            start->is_past = true;
            return i + 1;
        }
    }
    return 0;
}
