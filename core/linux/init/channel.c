/* The socket between the host and init. All of this is async-signal-safe. */
#include <string.h>
#include <sys/socket.h>

#include "linux/descriptor.h"
#include "linux/launch.h"

typedef union attachment {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
} attachment;

bool cordon_channel_send(int channel, message_kind kind, int value)
{
    message sent = {.kind = kind, .value = value};

    /* Never waits: a command that floods its host with signals must not stall init's clock. */
    return send(channel, &sent, offsetof(message, step),
                MSG_NOSIGNAL | (kind < MESSAGE_EXITED ? MSG_DONTWAIT : 0)) > 0;
}

bool cordon_channel_pass(int channel, message_kind kind, int descriptor)
{
    attachment attached = {.room = {0}};
    struct iovec body = {&kind, sizeof(kind)};
    struct msghdr packet = {.msg_iov = &body,
                            .msg_iovlen = 1,
                            .msg_control = &attached,
                            .msg_controllen = sizeof(attached)};

    attached.header.cmsg_len = CMSG_LEN(sizeof(int));
    attached.header.cmsg_level = SOL_SOCKET;
    attached.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&attached.header), &descriptor, sizeof(int));
    return sendmsg(channel, &packet, MSG_NOSIGNAL) > 0;
}

bool cordon_channel_receive(int channel, message *received, int *descriptor)
{
    attachment attached;
    struct iovec body = {received, sizeof(*received)};
    struct msghdr packet = {.msg_iov = &body,
                            .msg_iovlen = 1,
                            .msg_control = &attached,
                            .msg_controllen = descriptor ? sizeof(attached) : 0};
    ssize_t size;

    *received = (message){0};
    /* A peer that left with messages unread causes one ECONNRESET, ahead of its last words. */
    do
        size = recvmsg(channel, &packet, MSG_CMSG_CLOEXEC);
    while (size < 0 && (errno == EINTR || errno == ECONNRESET));
    if (size > 0 && descriptor && CMSG_FIRSTHDR(&packet))
        memcpy(descriptor, CMSG_DATA(&attached.header), sizeof(int));
    return size > 0;
}

void cordon_await_host(void)
{
    message received;

    if (!cordon_channel_receive(SLOT_CHANNEL, &received, NULL))
        _exit(1);
}

int cordon_must(long result, const char *step, const char *object)
{
    if (result >= 0)
        return (int)result;

    message sent = {.kind = MESSAGE_FAILED, .value = errno};
    memcpy(sent.step, step, strnlen(step, sizeof(sent.step) - 1));
    memcpy(sent.object, object, strnlen(object, sizeof(sent.object) - 1));
    (void)send(SLOT_CHANNEL, &sent, sizeof(sent), MSG_NOSIGNAL);
    _exit(1);
}

void cordon_must_be_allowed(long result)
{
    if (result >= 0)
        return;
    cordon_channel_send(SLOT_CHANNEL, MESSAGE_REFUSED, errno);
    _exit(1);
}
