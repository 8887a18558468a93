/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What MSYS needs of pipes. Part of named_pipe.c, whose structures are private. */

/* A pipe's name may be relative to a handle of \Device\NamedPipe. */
static struct object *ntsec_lookup_pipe(struct object *root, struct unicode_str *name,
                                        unsigned int attributes, struct object *start)
{
    return name ? grab_object(((struct named_pipe_device_file *)root)->device) : NULL;
}

/* How much can be written without waiting. */
static data_size_t ntsec_write_quota(const struct pipe_end *writer)
{
    const struct pipe_end *reader = writer->connection;
    const struct pipe_message *message;
    data_size_t unread = 0;

    if (!reader)
        return 0;
    LIST_FOR_EACH_ENTRY (message, &reader->message_queue, struct pipe_message, entry)
        unread += message->iosb->in_size - message->read_pos;
    return reader->buffer_size - min(unread, reader->buffer_size);
}
