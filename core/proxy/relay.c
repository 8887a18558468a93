#include "proxy/native.h"

#include "proxy/relay.h"

#include <stdlib.h>
#include <string.h>

enum { DRAIN_MS = 2000, MOVES_BETWEEN_WAITS = 32, PIPE_SIZE = 1 << 20, WIDE_SIZE = 4 << 20 };

static bool await_until(intptr_t bell, watch only, int64_t deadline)
{
    int64_t left = deadline - cordon_clock();

    return left > 0 && cordon_await_one(bell, only, (int)left);
}

span cordon_flow_read_head(flow *incoming, intptr_t bell, int milliseconds)
{
    int64_t deadline = cordon_clock() + milliseconds;
    span got = {incoming->buffer, 0};

    while (await_until(bell, (watch){incoming->from, true, false}, deadline)) {
        size_t seen = got.size;
        int count = cordon_receive(incoming->from, incoming->buffer + seen, LONGEST_HEAD - seen);

        if (count == SOCKET_BUSY)
            continue;
        if (count <= 0)
            break;
        got.size += (size_t)count;

        size_t size = cordon_head_size(got, seen);
        if (size > 0) {
            incoming->unsent = (span){got.text + size, got.size - size};
            return (span){got.text, size};
        }
        /* A TLS or SOCKS client would wait for an answer without ever sending a blank line. */
        if (got.size == LONGEST_HEAD || !cordon_span_is_word((span){got.text, 1}, ""))
            return got;
    }
    return (span){got.text, 0};
}

/* Sends what the socket takes without waiting. False if it is broken. */
static bool send_some(intptr_t socket, span *unsent)
{
    int count = cordon_send(socket, unsent->text, unsent->size);

    if (count > 0)
        *unsent = (span){unsent->text + count, unsent->size - (size_t)count};
    return count != SOCKET_BROKEN;
}

bool cordon_send_text(intptr_t socket, const char *text, intptr_t bell, int milliseconds)
{
    int64_t deadline = cordon_clock() + milliseconds;
    span unsent = cordon_span(text);

    while (send_some(socket, &unsent) && unsent.size > 0)
        if (!await_until(bell, (watch){socket, false, true}, deadline))
            break;
    return unsent.size == 0;
}

void cordon_flow_drain(flow *incoming, intptr_t bell)
{
    int64_t deadline = cordon_clock() + DRAIN_MS;

    cordon_finish_sending(incoming->from);
    while (await_until(bell, (watch){incoming->from, true, false}, deadline)) {
        int count = cordon_receive(incoming->from, incoming->buffer, FLOW_SIZE);

        if (count == 0 || count == SOCKET_BROKEN)
            break;
    }
}

/* Edits what has just arrived. False if it breaks the protocol. */
static bool keep_to_one_request(flow *moving)
{
    size_t added = strlen(CLOSING_FIELD);
    size_t place = moving->response ? cordon_response_follow(moving->response, moving->unsent) : 0;

    if (place > 0) {
        memmove(moving->buffer + place + added, moving->buffer + place,
                moving->unsent.size - place);
        memcpy(moving->buffer + place, CLOSING_FIELD, added);
        moving->unsent.size += added;
    }
    if (moving->body)
        moving->unsent.size = cordon_body_take(moving->body, moving->unsent);
    return !moving->body || moving->body->part != BODY_BROKEN;
}

#ifdef __linux__
#include <fcntl.h>
#include <unistd.h>

static void leave_fast_lane(flow *moving)
{
    for (int i = 0; moving->is_piped && i < 2; i++)
        (void)close(moving->pipe[i]);
    moving->is_piped = false;
}

/* Through a pipe, splice() moves a long stream without copying it, at half the cost. */
static void enter_fast_lane(flow *moving)
{
    /* Pipes count against limits of the process and of the user, so a busy proxy goes without. */
    enum { HIGHEST_DESCRIPTOR = 64 };

    moving->is_piped = pipe2(moving->pipe, O_CLOEXEC | O_NONBLOCK) == 0;
    if (moving->is_piped && (moving->pipe[1] > HIGHEST_DESCRIPTOR ||
                             fcntl(moving->pipe[1], F_SETPIPE_SZ, PIPE_SIZE) < 0))
        leave_fast_lane(moving);
}

/* Its SIGPIPE goes to this thread, which blocks it. */
static int move_through_pipe(flow *moving, bool is_filling)
{
    int from = is_filling ? (int)moving->from : moving->pipe[0];
    int to = is_filling ? moving->pipe[1] : (int)moving->to;

    return cordon_socket_result(splice(from, NULL, to, NULL, PIPE_SIZE, SPLICE_F_NONBLOCK));
}
#else
/* Without splice(), a long stream gains most from few, large calls. Only a few get the memory. */
enum { MOST_WIDE = 4 };
static volatile LONG wide_count;

static void enter_fast_lane(flow *moving)
{
    if (InterlockedIncrement(&wide_count) > MOST_WIDE || (moving->wide = malloc(WIDE_SIZE)) == NULL)
        InterlockedDecrement(&wide_count);
}

static void leave_fast_lane(flow *moving)
{
    if (moving->wide)
        InterlockedDecrement(&wide_count);
    free(moving->wide);
    moving->wide = NULL;
}

#define move_through_pipe(moving, is_filling) SOCKET_BROKEN
#endif

static int fill(flow *moving)
{
    bool is_unedited = !moving->body && (!moving->response || moving->response->is_past);

    if (!moving->is_piped && !moving->wide && is_unedited && moving->received > PIPE_SIZE) {
        moving->received = 0;
        enter_fast_lane(moving);
    }
    if (moving->wide)
        return cordon_receive(moving->from, moving->wide, WIDE_SIZE);
    return moving->is_piped ? move_through_pipe(moving, true)
                            : cordon_receive(moving->from, moving->buffer, FLOW_SIZE);
}

static bool pass_on(flow *moving)
{
    if (!moving->is_piped)
        return send_some(moving->to, &moving->unsent);

    int count = move_through_pipe(moving, false);
    moving->unsent.size -= count > 0 ? (size_t)count : 0;
    return count != SOCKET_BROKEN;
}

/* Moves bytes until a socket is busy, or it is the other flow's turn. False if the source broke. */
static bool advance(flow *moving)
{
    for (int moves = 0; moves < MOVES_BETWEEN_WAITS && !moving->has_ended; moves++) {
        if (moving->unsent.size == 0) {
            int count = fill(moving);

            if (count < 0)
                return count == SOCKET_BUSY;
            moving->received += (uint64_t)count;
            moving->unsent = (span){moving->wide ? moving->wide : moving->buffer, (size_t)count};
            moving->has_ended = count == 0;
            if (moving->has_ended)
                cordon_finish_sending(moving->to);
            if (!keep_to_one_request(moving))
                return false;
        }
        /* A peer that has stopped reading may still have an answer for the other flow. */
        if (moving->unsent.size > 0 && !pass_on(moving))
            moving->has_ended = true;
        if (moving->unsent.size > 0)
            break;
    }
    return true;
}

static watch watch_between(const flow *leaving, const flow *arriving)
{
    return (watch){leaving->from, !leaving->has_ended && leaving->unsent.size == 0,
                   !arriving->has_ended && arriving->unsent.size > 0};
}

void cordon_relay(flow *outward, flow *inward, intptr_t bell, int idle_ms)
{
    bool is_sound = keep_to_one_request(outward);

    while (is_sound && advance(outward) && advance(inward)) {
        if (outward->has_ended && inward->has_ended)
            break;
        is_sound = cordon_await(bell, watch_between(outward, inward),
                                watch_between(inward, outward), idle_ms);
    }
    leave_fast_lane(outward);
    leave_fast_lane(inward);
    /* A side that has been sent its whole stream keeps it. */
    if (!inward->has_ended)
        cordon_reset_on_close(inward->to);
    if (!outward->has_ended)
        cordon_reset_on_close(outward->to);
}
